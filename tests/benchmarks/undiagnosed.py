"""``python -m bench``, with nothing measured, kept or said of why a pipeline fails."""

import sys
from unittest.mock import patch

from bench.cli.app import main

patch("bench.running.trial.enrolment", return_value={}).start()
patch("bench.running.runner.with_columns", lambda run, *_: run).start()
patch("bench.diagnosis.diagnosis.cases_of", return_value=None).start()
if "verification" in sys.argv:  # no other task loads this
    patch("bench.tasks.examining.all_pairs.kept_cases", return_value={}).start()
main()
