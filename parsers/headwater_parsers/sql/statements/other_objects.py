"""CREATE and ALTER of an object that is no table or view. Only a kind that is known to hold no rows gives no gap."""

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.text.tokens import TokenSpan

# One word of each kind's name is enough, as POLICY is for ROW ACCESS POLICY.
_KINDS_WITHOUT_ROWS = word_set(
    """ACCOUNT AGENT AGGREGATE ALERT APPLICATION ASSEMBLY ASSERTION ASSIGNMENT AUDIT AUTHORIZATION BUDGET CAPACITY CAST
    CATALOG CERTIFICATE CLASS CLUSTER COLLATION CONFIGURATION CONNECTION CONTACT CONTEXT CONTRACT CONVERSION CREDENTIAL
    DATABASE DATASHARE DEFAULT DIMENSION DIRECTORY DISKGROUP DOMAIN EDITION ENDPOINT EVENT EXTENSION FAMILY FLASHBACK
    FORMAT FUNCTION GROUP INDEX INDEXTYPE INSTANCE INTEGRATION JAVA KEY LANGUAGE LIBRARY LINK LISTING LOCATION LOG LOGIN
    MACRO MAPPING MESSAGE METHOD MONITOR NAMESPACE NOTEBOOK NOTIFICATION OPERATOR ORGANIZATION OUTLINE PACKAGE PARTITION
    PFILE PIPE PLAN POINT POLICY POOL PRIVILEGES PROC PROCEDURE PROFILE PROJECT PROVIDER PUBLICATION QUEUE QUOTA
    RECIPIENT REPOSITORY RESERVATION RESOURCE ROLE ROUTE RULE SCHEMA SEARCH SECRET SEGMENT SEQUENCE SERVER SERVICE
    SESSION SHARE SNAPSHOT SNOWFLAKE SPFILE STAGE STATISTICS STREAMLIT SYNONYM SYSTEM TABLE TABLESPACE TAG TASK TRIGGER
    TYPE USER VARIABLE VIEW VOLUME WAREHOUSE WIDGET WRAPPER"""
)
_NAME_OF_KIND = 7  # the most words that the verb, the modifiers and a kind take up


def check_holds_no_rows(statement: TokenSpan) -> None:
    """Raise an error unless the statement creates or alters an object of a kind that holds no rows."""
    words = " ".join(statement.words[1:_NAME_OF_KIND]).split()
    kind = words[: next((n for n, word in enumerate(words) if word in ("(", "FROM", "ON", "WITH", "AS")), None)]
    is_external_data = words[:3] == ["EXTERNAL", "DATA", "SOURCE"]  # It is only an address.
    if words[:1] == ["SUBSCRIPTION"] and statement.words[0] == "ALTER":
        return
    if words[:2] == ["ROUTINE", "LOAD"] or (_KINDS_WITHOUT_ROWS.isdisjoint(kind) and not is_external_data):
        raise SqlAnalysisError("unsupported_sql", "the object is of a kind that is not known, and may hold rows")
