import os
import subprocess
import sys

import pytest
from support import LETTER, start_command


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_standard_output_gives_one_line():
    with open("/dev/full", "w") as full_device:
        process = start_command(
            "read", LETTER, stdout=full_device, stderr=subprocess.PIPE, text=True
        )
        assert process.communicate()[1] == "cannot write the output: No space left on device\n"
    assert process.returncode == 1


def test_missing_extra_gives_a_command_that_needs_no_checkout(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from rukopys.cli.main import main; main()"
    command = sys.executable, "-c", code, "train"
    [message] = subprocess.run(
        command, capture_output=True, text=True, cwd=tmp_path
    ).stderr.splitlines()
    assert sys.executable in message and "torch>=" in message and "polars>=" in message


def test_caller_of_a_command_keeps_its_own_exit_code():
    code = """if True:
        import contextlib, sys
        from rukopys.cli.main import main

        def print_version():
            with contextlib.suppress(SystemExit):
                main()

        print_version()
        sys.exit(7)
    """
    result = subprocess.run([sys.executable, "-c", code, "--version"], capture_output=True)
    assert result.returncode == 7 and result.stdout.startswith(b"rukopys")
