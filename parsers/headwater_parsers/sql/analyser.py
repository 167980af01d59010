"""Analyse a script: its SQL in, exact lineage or stated gaps out."""

from headwater_parsers.claims import Gap
from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.gaps import REMEDIES
from headwater_parsers.sql.replay import Replay
from headwater_parsers.sql.script import VERSION, Analysis, Script
from headwater_parsers.sql.session.state import Session
from headwater_parsers.sql.session.summary import summarise
from headwater_parsers.sql.text.grammar import Grammar, silence

__all__ = ["VERSION", "analyse"]


def analyse(script: Script) -> Analysis:
    """The same script always gets the same answer, and no script raises."""
    with silence():
        try:
            session = Session(script, Grammar(script.dialect if script.dialect in DIALECTS else None))
            Replay(script, session).run()
            return summarise(session)
        except Exception as error:  # statements have a guard each, so only a fault in summing them up comes here
            detail = f"the script could not be analysed ({type(error).__name__})"
            return Analysis(gaps=(Gap("unsupported_sql", detail, REMEDIES["unsupported_sql"], script.target),))
