"""`streamdetect run` beside its peers, on a real broker. CPU time and memory come from Linux's /proc."""
