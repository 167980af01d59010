"""How DAX's functions use their arguments. One that is in no list computes a value from all of them."""

from headwater_parsers.bi.values import Subtype


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These go through the rows of their first argument, whose columns the others can then name.
ITERATORS = _words("""SUMX AVERAGEX MINX MAXX COUNTX COUNTAX PRODUCTX MEDIANX GEOMEANX CONCATENATEX RANKX STDEVX.P
    STDEVX.S VARX.P VARX.S PERCENTILEX.INC PERCENTILEX.EXC XIRR XNPV FIRSTNONBLANKVALUE LASTNONBLANKVALUE""")
AGGREGATES = ITERATORS | _words("""SUM AVERAGE AVERAGEA MIN MINA MAX MAXA COUNT COUNTA COUNTBLANK COUNTROWS PRODUCT
    DISTINCTCOUNT DISTINCTCOUNTNOBLANK APPROXIMATEDISTINCTCOUNT MEDIAN GEOMEAN STDEV.P STDEV.S VAR.P VAR.S
    PERCENTILE.INC PERCENTILE.EXC""")
# These give their first argument, under the filters that follow it.
FILTERED = _words("""CALCULATE CALCULATETABLE FILTER TOTALYTD TOTALQTD TOTALMTD KEEPFILTERS RELATEDTABLE EXCEPT
    INTERSECT ALLEXCEPT LOOKUPVALUE RELATED EARLIER EARLIEST NAMEOF OPENINGBALANCEMONTH OPENINGBALANCEQUARTER
    OPENINGBALANCEYEAR CLOSINGBALANCEMONTH CLOSINGBALANCEQUARTER CLOSINGBALANCEYEAR""")
# These give a table of the columns among their arguments, and of each named expression.
COLLECTORS = _words("""VALUES DISTINCT ALL ALLSELECTED ALLNOBLANKROW SUMMARIZE SUMMARIZECOLUMNS GROUPBY ROW ADDCOLUMNS
    SELECTCOLUMNS CROSSJOIN GENERATE GENERATEALL NATURALINNERJOIN NATURALLEFTOUTERJOIN ROLLUP ROLLUPGROUP""")
# Of those, these take only rows from a table among their arguments.
PROJECTIONS = _words("SUMMARIZE SUMMARIZECOLUMNS GROUPBY SELECTCOLUMNS")
# These give some rows of their second argument.
RANKINGS = _words("TOPN SAMPLE")
WITH_ROW_CONTEXT = ITERATORS | COLLECTORS | RANKINGS | {"FILTER"}
GENERATED = {"CALENDAR": "Date", "CALENDARAUTO": "Date", "GENERATESERIES": "Value"}
KEYWORDS = _words("""ASC DESC SKIP DENSE TRUE FALSE YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND BOTH NONE ONEWAY
    ONEWAY_LEFTFILTERSRIGHT ONEWAY_RIGHTFILTERSLEFT INTEGER DOUBLE STRING BOOLEAN CURRENCY DATETIME DECIMAL ABS REL
    KEEP DEFAULT FIRST LAST ROWS COLUMNS PRECISE ENDALIGNED EXTENDING""")


def use_of(function: str, at: int, arguments: int) -> Subtype:
    """How a function that gives a value uses one argument."""
    if function in ("IF", "IF.EAGER") and at == 0:
        return "CONDITIONAL"
    if function == "SWITCH" and (at == 0 or (at % 2 and at < arguments - 1)):
        return "CONDITIONAL"
    if function in ("ORDERBY", "PARTITIONBY", "MATCHBY"):
        return "WINDOW"
    if function in ("USERELATIONSHIP", "CROSSFILTER"):
        return "JOIN"
    is_scalar = function in ("MIN", "MAX") and arguments == 2
    return "AGGREGATION" if function in AGGREGATES and not is_scalar else "TRANSFORMATION"
