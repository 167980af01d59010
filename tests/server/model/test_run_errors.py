import pytest

from headwater.model.run_errors import error_cause

FRAMES = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\n'


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (f"{FRAMES}KeyError: 1\n\nDuring handling:\n\n{FRAMES}Timeout: no answer\n", "Timeout: no answer"),
        (f'{FRAMES}UndefinedTable: no relation "x"\nLINE 1: select\n   ^', 'UndefinedTable: no relation "x"'),
        (
            "a.SparkException: aborted\n\tat x\nCaused by: a.IOException: full\n\tat y\n\t... 3 more",
            "a.IOException: full",
        ),
        ("a.SparkException: aborted\n\tat x\n\tat y", "a.SparkException: aborted"),
        ('ERROR: no column "x"\nLINE 1: select x\n   ^', 'ERROR: no column "x"'),
        ("Task failed\n" + "retrying\n" * 20 + "disk full", "Task failed … disk full"),
        (" \n", ""),
    ],
)
def test_the_cause_of_an_error_is_one_line(error, cause):
    assert error_cause(error) == cause
