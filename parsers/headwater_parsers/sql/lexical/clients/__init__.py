r"""Turn a script for a command-line client into the SQL that the client would send. Every line keeps its number.

    \set source signups_raw
    INSERT INTO signups SELECT * FROM :source \g
    -> INSERT INTO signups SELECT * FROM signups_raw ;

`reader.py` goes through a script and substitutes its variables, and `commands.py` lists its subclass for each client.
A command that affects lineage becomes SQL. Both the analyser and `summary_cache.py` read the result, so they see
the same statements.
"""

from headwater_parsers.sql.dialects import dialect_rules
from headwater_parsers.sql.lexical.clients.commands import READERS, Beeline
from headwater_parsers.sql.lexical.clients.notebooks import notebook_sql
from headwater_parsers.sql.lexical.tokens import lexer_for


def sent_sql(script: str, dialect: str | None, variables: dict[str, str] | None = None) -> str:
    """Return the SQL of a script. `variables` has those that earlier scripts set, and gains this one's."""
    reader = READERS[dialect_rules(lexer_for(dialect).dialect).client]
    if reader is Beeline:
        script = notebook_sql(script)
        if "\\`" in script and script.count("\\`") == script.count("`"):  # It was written to pass through a shell.
            script = script.replace("\\`", "`")
    if not variables and not reader.may_apply(script):
        return script
    return reader(script, dialect, {} if variables is None else variables).read()
