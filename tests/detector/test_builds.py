"""All that needs the checked build is in this one file, so that it is compiled once."""

from tests.detector.checked import run_checked
from tests.detector.trouble import digest


def output_of(module, *arguments):
    done = run_checked(module, *arguments, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3_000:] + done.stderr[-3_000:]
    return done.stdout


def test_a_build_for_a_plain_cpu_with_every_index_checked_gives_the_same_bytes():
    assert output_of("trouble") == digest()


def test_state_with_any_field_corrupted_is_refused_or_runs_safely():
    refused, ran = map(int, output_of("corruption").split()[-2:])
    assert min(refused, ran) > 100


def test_a_quick_run_of_the_fuzzer_is_clean():
    assert output_of("fuzz", "--readings", "1000000").endswith(" 0 failed\n")
