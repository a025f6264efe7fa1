import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest


def cycles_with_plans(run, request):
    status, _, err = run(f"{request} --plans plans.json --report out.json")
    assert (status, "note" in err) == (0, False)
    return json.loads(Path("out.json").read_text())["cycles"]


def test_a_second_search_adds_to_the_file(run):
    found = {}
    for request in ("mul --bits 40x24", "sqr --bits 40 --mcu atmega4809"):
        status, _, err = run(f"tune {request} --evaluations 10 -o plans.json")
        assert status == 0
        found[request] = int(re.search(r"(\d+) (modelled )?cycles", err)[1])
    assert {request: cycles_with_plans(run, request) for request in found} == found
    assert "no plan in that file" in run("mul --bits 8 --plans plans.json").err


def test_a_counted_search_is_repeatable(run):
    first, second = (run("tune mul --bits 40x24 --evaluations 10 --seed 3 -o -") for _ in range(2))
    assert first == second
    assert json.loads(first.out)


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 2)])
def test_a_terminal_shows_progress_and_an_interrupt_keeps_the_best(run, stop, jobs):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "avrgen", *f"tune mul --bits 40x24 --jobs {jobs} -o plans.json".split()]
    with subprocess.Popen(command, stderr=terminal, start_new_session=True) as search:
        os.close(terminal)
        shown = b""
        while shown.count(b"evaluations") < 2:
            shown += os.read(screen, 4096)
        # Ctrl-C reaches the whole group, and kill only the process that it names.
        (os.killpg if stop == signal.SIGINT else os.kill)(search.pid, stop)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert search.returncode == 130
    assert b"Traceback" not in shown
    best = re.search(rb"(\d+) cycles, [\w ]+, after \d+ evaluations; interrupted", shown)
    assert cycles_with_plans(run, "mul --bits 40x24") <= int(best[1])


def test_a_lost_terminal_keeps_the_best(run):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "avrgen", *shlex.split("tune mul --bits 40x24 -o plans.json")]
    default = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=terminal, preexec_fn=default) as search:  # noqa: PLW1509
        os.close(terminal)
        os.read(screen, 4096)
        os.close(screen)
        search.send_signal(signal.SIGHUP)
    assert cycles_with_plans(run, "mul --bits 40x24")


def test_an_empty_file_is_a_fresh_start_and_a_foreign_one_is_kept(run, refusal):
    Path("plans.json").touch()
    assert run("tune mul --bits 8 --evaluations 1 -o plans.json").err.endswith("as at the start, after 1 evaluation\n")
    Path("plans.json").write_text("notes")
    assert "name a new one" in refusal("tune mul --bits 8 --evaluations 1 -o plans.json")


def test_a_search_with_nothing_to_try_says_why(run):
    assert "all loops" in run("tune mul --bits 24 --max-flash 90 -o plans.json").err
