"""Apart from helpers.py, which needs Streamlit: a machine with an accelerator may lack it."""

import cli


def run_command(capsys, *arguments):
    """The exit status, the output and the errors of `precision-lab`."""
    return cli.main(list(map(str, arguments))), *capsys.readouterr()
