"""`python -m numerics.live`: the same as `precision-lab record`, with no need of Streamlit."""

import argparse
import sys

from numerics.live import command

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m numerics.live", description=command.__doc__)
    command.add_arguments(parser)
    sys.exit(command.run(parser.parse_args()))
