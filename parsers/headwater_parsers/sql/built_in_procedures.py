"""What the platforms' own procedures do with data, for those whose effect the analyser does not follow."""

import re
from collections.abc import Sequence

# These run or schedule other code, or copy tables that only their string arguments name.
_MOVE_DATA = re.compile(
    r"(?:.*\.)?(?:sp_(?:add|update)_jobstep|xp_cmdshell)|dbms_scheduler\.create_(?:job|program)|dbms_job\.submit"
    r"|dbms_parallel_execute\.run_task|dbms_redefinition\.start_redef_table|dbms_datapump\.start_job"
    r"|dbms_cloud\.(?:copy_|export_|create_external_|create_hybrid_)\w+"
    r"|system\.(?:snapshot|migrate|add_files\w*|register_table|create_changelog_view|copy_to_\w+|export_\w+)"
)
# These only print, log or mail their arguments, or use them to choose what to maintain.
_STORE_NO_VALUES = re.compile(
    r"(?:.*\.)?(?:raise_application_error|sp_(?!set_session_context)\w+|xp_(?:logevent|fileexist|\w*mail))"
    r"|system\$(?:log|send_|wait|abort_|cancel_)\w*|(?:system|bq)\.\w+"
    r"|(?:dbms_(?:output|stats|lock|mview|application_info|utility|java|scheduler|job|metadata|errlog)"
    r"|utl_(?:smtp|mail|file)|ht[pf]|owa\w*|apex_(?:debug|error|mail)\w*|wpg_docload)\.\w+"
    r"|dbms_lob\.(?:\w*open|\w*close|\w+temporary|trim|erase)|dbms_session\.sleep"
    r"|dbms_sql\.(?:return_result|close_cursor)"
)


def moves_data(name: Sequence[str]) -> bool:
    """Return whether a built-in procedure moves data between tables whatever its arguments are."""
    return _MOVE_DATA.fullmatch(".".join(name[-2:]).lower()) is not None


def may_store_arguments(name: Sequence[str]) -> bool:
    """Return whether a built-in procedure may keep or pass on what it is given. An unfamiliar one may."""
    return _STORE_NO_VALUES.fullmatch(".".join(name[-2:]).lower()) is None
