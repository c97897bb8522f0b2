"""Which sensor next needs attention if it stays quiet: a binary heap by deadline, then by slot.

An entry may be earlier than its sensor's true deadline and is put right when it comes up. A reading only postpones
deadlines, so it seldom costs any work here.
"""

from streamdetect.core.compiling.jit import kernel, routine
from streamdetect.core.compiling.records import Int32, Record, Records


class Timer(Record):
    """`place` belongs to the sensor whose slot is the entry's index; the other fields belong to the heap."""

    due: int
    slot: Int32
    place: Int32


@kernel
def _precedes(due: int, slot: int, other_due: int, other_slot: int) -> bool:
    return due < other_due or (due == other_due and slot < other_slot)


@kernel
def _put(heap: Records[Timer], place: int, due: int, slot: int) -> None:
    heap[place].due, heap[place].slot = due, slot
    heap[slot].place = place


@routine
def reschedule(heap: Records[Timer], size: int, slot: int, due: int) -> None:
    place = heap[slot].place + 0
    while place > 0 and _precedes(due, slot, heap[(place - 1) >> 1].due, heap[(place - 1) >> 1].slot):
        parent = (place - 1) >> 1
        _put(heap, place, heap[parent].due, heap[parent].slot)
        place = parent
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _precedes(heap[child + 1].due, heap[child + 1].slot, heap[child].due, heap[child].slot):
            child += 1
        if _precedes(due, slot, heap[child].due, heap[child].slot):
            break
        _put(heap, place, heap[child].due, heap[child].slot)
        place = child
    _put(heap, place, due, slot)
