"""Row data and personal values are masked in SQL, and nothing else is.

In each case, the text between « and » must become the mask, and everything else must stay as it is.
"""

import random
import re

import pytest
import sqlglot
from msgspec.structs import replace
from sqlglot import exp
from sqlglot.errors import SqlglotError

from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.masking import mask_values
from headwater_parsers.sql.standalone import build_answer
from tests.parsers.sql.test_cases import CASES, facts_of

ANY_DIALECT = r"""
insert into t values (<1>, '«Pat»', null, default), (<2.5>, '«O''Neil»', true, now())
INSERT INTO d.t (a, b) VALUES (cast('«x»' as varchar(10)), date '«2020-01-02»', '«55»'::numeric(10, 2), N'«é»')
insert into t values (nextval('ids'), upper('«Pat»'), (select max(x) * 0.21 from a where state = 'paid'))
insert into t values (<0xFF01>, <10L>, <.5>, <1.>, array[<1>, <2>], $$«Pat»$$, $a$«Pat»$a$)
insert into t values (new.id, new.net * 0.21, '«Pat»')
insert into t (a) values (<1>) on conflict (a) do update set b = '«Pat»', n = t.n + 1
insert into t (a) values (<1>) on duplicate key update b = '«Pat»', c = values(c)
insert into t select x from a on conflict (x) do update set state = 'paid'
insert into t as x (location, email) select 'Leeds', '«a»' from s
insert into t with (tablock) (a, email) select <-12>, '«a»' select 'done'
insert into t select * from unnest([struct('«Pat»' as a, <55> as b)])
create rule r as on insert to t do insert into log values ('«Pat»')
create table p partition of t for values in ('DE')
grant select on t to '«pat@example.com»'
exec('insert into t values (''' + @a + ''', ''«Pat»'')')
execute 'update ' || 'users' || ' set a = ''' || x || ''', phone = ''«555»'', state = ''paid'''
select distinct on (a) '«a»' as email from t where phone = '«555»' option (recompile) truncate table dbo.t
select a from t where phone = '«555»' {% if target.name == 'prod' %} and ssn = {{ var('«x»') }} {% endif %} sort by t.a
select 1 -- 5 rows have phone = '«555»'
insert into t set a = <1>, b = '«Pat»'
replace into t value (<1>, '«Pat»')
insert into t values row(<1>, '«Pat»'), row(<2>, '«Al»')
insert overwrite table t partition (day = '2024-01-01') values (<1>, '«Pat»')
insert into t select <1>, '«Pat»' union all select <2>, '«Al»' from dual
insert into t select * from (values (<1>, '«Pat»')) as v (a, b)
insert into t select column1 from values (<1>, '«Pat»'), (<2>, '«Al»')
with v (a, b) as (values (<1>, '«Pat»')) insert into t select * from v
create table t as select * from (values (<1>, '«Pat»')) v
create or replace table t as values (<1>, '«Pat»')
update t set b = v.b from (values (<1>, '«Pat»')) v (a, b) where t.a = v.a
insert all into t values (<1>, '«Pat»') into w values (x * 0.21, '«Al»') select x from a
merge into t using (values (<1>, '«Pat»')) s (a, b) on t.a = s.a when matched then update set state = 'paid'
merge into t using (select <1> a, '«Pat»' b from dual) s on (t.a = s.a) when matched then delete
merge into t using s on t.a = s.a when not matched then insert (a, b, c) values (s.a, net * 0.21, '«Pat»')
insert into t select a.x * v.rate from a join (values ('DE', 0.19)) v (country, rate) on a.y = v.country
with rates (c, r) as (values ('DE', 0.19)) insert into t select x * r from a join rates on y = c
select * from (values ('paid', '«Pat»')) as v (state, first_name)
insert into t (id, email, state) select id, '«a»', 'paid' from s union all select id, '«b»', 'new' from r
insert into t (id, email) (select id, '«a»' from s)
insert into t (id, email) with q as (select 1, 'paid' from s) select id, '«a»' from q
select '«a»' as email, '«b»' phone, 'paid' state, <55> as "Salary" from s union select '«c»', '«d»', 'new', <66> from r
select first_name || ' ' || last_name as full_name, regexp_replace(phone, '[^0-9]', '') as phone from s
select case when state = 'paid' then '«a»' else email end as email, coalesce(phone, '«555»') as phone from s
update t set email = '«a»', state = 'paid', salary = salary * 1.05, dob = date '«1980-01-02»' where id = 7
update t set (email, state) = ('«a»', 'paid')
update t set password_hash = crypt('«pw»', salt)
delete from t where '«a»' = t.email or ssn <> <123456789> or phone != '«b»' or dob >= '«1980-01-02»'
delete from t where email in ('«a»', '«b»') and pin not in (<1234>, <-77>) and state in ('paid', 'new')
delete from t where lower(trim(email)) in (lower('«a»'), '«b»') or email = any (array['«a»'])
delete from t where (email, state) in (('«a»', 'paid'), ('«b»', 'new'))
delete from t where last_name like '«Smi%»' escape '!' or surname not ilike '«%x»' or email ~* '«^pat»'
delete from t where birth_date between '«1980-01-01»' and '«1980-12-31»' and day between '2024-01-01' and '2024-02-01'
delete from t where email is not distinct from '«a»' or email similar to '«b»' or '«c»' in (email, phone)
delete from t where substr(ssn, 1, 3) = '«123»' or cast(phone as varchar(20)) = '«55»' or phone::text = '«55»'::text
delete from t where "EmailAddress" = '«a»' or `homePhone` = '«b»' or c.CUSTOMEREMAIL = '«c»'
delete from [dbo].[t] where [First Name] = N'«Pat»'
delete from t where doc ->> 'email' = '«a»' or doc['phone'] = '«b»' or json_value(doc, '$.ssn') = '«c»'
delete from t where doc:dob = '«d»'
delete from t where doc ->> 'state' = 'paid' and starts_with(email, '«pat»') and nullif(phone, '«55»') is null
select case email when '«a»' then 'staff' when '«b»' then 'test' else 'other' end from t
select decode(ssn, '«1x»', 'one', 'other') from t
select json_build_object('email', '«a»', 'state', 'paid'), {'phone': '«b»', 'state': 'new'} from t
update t set doc = '{"lastName": "«Smith»", "state": "paid"}'
select 1 from customers c join products p on c.x = p.x where c.name = '«Pat»' and p.name = 'Widget'
update users set name = '«Pat»'
update products set name = 'Widget'
select 1 from t where email_status = 'bounced' and phone_type = 'mobile' and has_email = 'Y' and channel = 'email'
select 1 from t where length(password) < 8 and email like '%@%' and email <> '' and salary > 0 having count(email) > 5
select 1 from t where dob < current_date - interval '18 years' and datediff(year, dob, now()) >= 18
select 1 from t qualify row_number() over (partition by email order by phone) = 2
select 1 from t where email in (select email from s where state = 'paid') and mobile_orders > 3 and address_id = 7
select 1 from t where a = '«pat@example.com»' or b = 'call «+44 20 7946 0958» now' or c in ('«(415) 555-0123»', 'paid')
select 1 from t where a = '«000-12-3456»' or b = '«4111 1111 1111 1111»' or c = <4111111111111111>
select 1 from t where a = '2024-01-31 10:00:00+01' or b = '01-02-2024 10' or c = 1700000000000 or d = '20240131120000'
select 1 from t where a = '10.20.30.40' or b = '123e4567-e89b-12d3-a456-426614174000' or c = 9223372036854775807
copy into t from 'abfss://box@account.dfs.core.windows.net/415-555-0123/a'
select * from read_csv('pat@example.com.csv'), identifier('email')
select * from a pivot (sum(x) for gender in ('F', 'M')) join b pivot (sum(x) for email in ('a@example.com' as a))
call add_user('«pat@example.com»', 'admin', p_phone => '«555»')
exec add_user @email = N'«a»', @role = 'admin'
declare @ssn char(11) = '«1x»'
alter table t add column phone varchar(20) default '«555»'
select 1 /* for «pat@example.com» */ from t -- and ssn = '«12»', don't
do $$ declare v_email text := '«a»'; begin insert into t values (<1>, '«Pat»'); end $$
create function f() returns void as 'update t set email = ''«a»'', state = ''paid''' language sql
execute immediate 'insert into t values (''«Pat»'')'
execute 'insert into t values ($1, $2)' using '«Pat»', <7>
execute 'insert into t select x from a where state = $1' using 'paid'
exec sp_executesql N'update t set email = @P1', N'@P1 nvarchar(50)', N'«a»'
execute 'delete from t where email = ''' || v || ''''
execute format('update %I set email = %L', 'users', v)
select * from dblink('db', 'select a from t where phone = ''«55»''') as r (a int)
insert into t values (<1>, '«Pat»'), (<2>, '«A»
delete from t where email in ('«a»', '«b»
oops ((( email = '«a»' ]] select
insert into t values ("«Pat»", '«it\'s»', '«Al»')
update `t` set last_name = "«Smith»", state = "paid"
update "t" set last_name = "Surname"
"""
ONE_DIALECT = [
    ("mysql", 'update t set last_name = "«Smith»" # «pat@example.com»'),
    ("bigquery", "insert into `p-1.d.t` values ('''«a'b»''', r\"«x»\", struct(<1> as a), [<1>, <2>])"),
    ("oracle", "insert into t values (q'[«it's»]', <1>)"),
    ("postgres", r"""insert into t values (E'«it\'s»', '«\»'); update t set email = "Other", "a@example.com" = 2"""),
    ("postgres", "COPY t (a, b) FROM stdin;\n«1\tO'Neil\n2\tAl»\n\\.\nupdate t set email = '«a»', state = 'paid'"),
    ("postgres", "copy t from stdin with (format csv, delimiter ';')\n«1;Pat\n2;A»"),
    ("postgres", "copy t from stdin;\ninsert into w select * from t"),
    ("postgres", "execute add_row(<1>, '«Pat»')"),
    ("clickhouse", 'INSERT INTO t FORMAT JSONEachRow «{"a": "Pat"}»'),
    ("snowflake", r"execute immediate 'update t set email = \'«a»\' where state = \'paid\''"),
    ("snowflake", "copy into t from @stage/pat@example.com/a"),
    ("tsql", "insert t values (<1>) select top 5 'paid', email = '«a»' from s"),
    ("spark", "insert into t values (named_struct('a', '«Pat»'), map('«k»', <1>))"),
]
NUMBER = re.compile(r"<(-?[\d.]\w*\.?\w*)>")  # A number between < and > must become the mask in quotes.


@pytest.mark.parametrize(("dialect", "case"), [(None, line) for line in ANY_DIALECT.strip().split("\n")] + ONE_DIALECT)
def test_exactly_the_marked_values_are_masked(dialect, case):
    sql = re.sub("[«»]", "", NUMBER.sub(r"\1", case))
    expected = re.sub("«[^»]*»", "REDACTED", NUMBER.sub("'REDACTED'", case))
    assert mask_values(sql, dialect) == expected
    assert mask_values(expected, dialect) == expected


def with_personal_names(case):
    """Rename the columns of a SQL case, so that every literal that is written to or compared with one is masked."""

    def rename(text):
        return re.sub(r"(?<![\w@$%\\])(id|[xypqkzmn])\b(?!')", r"\1_email", text, flags=re.IGNORECASE)

    (step,) = case.script.steps
    tables = tuple(replace(table, fields=tuple(map(rename, table.fields))) for table in case.script.tables)
    sql = re.sub(r"(?<=[=<>] )(\d)\b", r"\1\1", rename(step.sql))  # A single digit would not be masked.
    return replace(case.script, steps=(replace(step, sql=sql),), tables=tables)


def test_every_sql_case_keeps_its_lineage_and_gaps():
    compared = 0
    for script in (script for case in CASES for script in (case.script, with_personal_names(case))):
        (step,) = script.steps
        for masked in {mask_values(step.sql, script.dialect), mask_values(step.sql)} - {step.sql}:
            answers = [
                build_answer(analyse(replace(script, steps=(replace(step, sql=sql),)))) for sql in (step.sql, masked)
            ]
            assert facts_of(answers[0]) == facts_of(answers[1]), masked
            compared += 1
    assert compared > 20


def unmarked_cases():
    cases = [(None, line) for line in ANY_DIALECT.strip().split("\n")] + ONE_DIALECT
    return [(dialect, re.sub("[«»]", "", NUMBER.sub(r"\1", case))) for dialect, case in cases]


def parses(sql, dialect):
    try:
        return all(not isinstance(tree, exp.Command) for tree in sqlglot.parse(sql, dialect))
    except SqlglotError:
        return False


def test_sql_that_parsed_still_parses():
    changed = [(d, sql, masked) for d, sql in unmarked_cases() if (masked := mask_values(sql, d)) != sql]
    valid = [(dialect, masked) for dialect, sql, masked in changed if parses(sql, dialect)]
    assert len(valid) > 50
    assert [masked for dialect, masked in valid if not parses(masked, dialect)] == []


def test_a_text_that_is_cut_off_after_a_value_is_masked_as_far_as_it_goes():
    sql = "insert into t values (1, 'Zq1'), (2, 'Zq2'); update t set ssn = 'Zq3' where lower(email) in ('Zq4', 'Zq5')"
    for text in (sql, f"do $$ begin {sql}; end $$", "execute '{}'".format(sql.replace("'", "''"))):
        for end in range(len(text) + 1):
            assert "Z" not in mask_values(text[:end]), text[:end]


def test_masking_shuffled_pieces_never_fails_and_is_final():
    rng = random.Random(1)
    pieces = [re.findall(r"\w+|\W", sql) for _, sql in unmarked_cases()]
    for _ in range(1000):
        first, second = rng.sample(pieces, 2)
        sql = "".join(first[: rng.randrange(len(first))] + second[rng.randrange(len(second)) :])
        dialect = rng.choice(["postgres", "mysql", "tsql", "snowflake", "oracle", "bigquery"])
        assert mask_values(masked := mask_values(sql, dialect), dialect) == masked, (dialect, sql)


def test_a_remembered_text_does_not_decide_for_one_with_other_names_or_digits():
    for harmless, personal in [
        ("""select 1 from t where "state" = 'Zq'""", """select 1 from t where "email" = 'Zq'"""),
        ("select 1 from t where doc ->> 'state' = 'Zq'", "select 1 from t where doc ->> 'email' = 'Zq'"),
        ("select 4111111111111112", "select 4111111111111111"),
    ]:
        assert mask_values(harmless, "postgres") == harmless
        assert "REDACTED" in mask_values(personal, "postgres")


UNITS = ["(", "case ", "email = ", "values (", "a@", "1 ", "as ", "select ", "'", "$a$", "--\n", "from stdin "]


@pytest.mark.parametrize("unit", UNITS)
def test_a_long_repetitive_text_is_still_masked(unit):
    assert "Zq" not in mask_values("update t set email = 'Zq'; " + unit * 3000)


def test_sql_that_is_too_long_to_examine_loses_every_literal():
    padding = " " * 5_000_000
    sql = f"""insert into "T" select 1, 5550123, 'Pat' from a where b in (12, 13) /* ask Pat */{padding}"""
    masked = f"""insert into "T" select 1, 'REDACTED', 'REDACTED' from a where b in ('REDACTED')  {padding}"""
    assert mask_values(sql, "postgres") == masked == mask_values(masked, "postgres")


def test_a_masked_xquery_keeps_only_the_names_that_it_takes_from_the_sql():
    sql = """update e set email = doc.value('/r[@n="Pat Doe"][@i=sql:column("a.x")]', 'text') from j, a"""
    masked = mask_values(sql, "tsql")
    assert "Pat" not in masked and """'REDACTED sql:column("a.x")'""" in masked
    assert mask_values(masked, "tsql") == masked
