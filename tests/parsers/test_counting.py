"""A formula that only counts a field is told from one that passes its values on."""

import pytest

from headwater_parsers.counting import only_counts


@pytest.mark.parametrize(
    "formula",
    [
        "COUNT(email)",
        "count(DISTINCT LOWER(u.email))",
        "COUNT(email) * 100.0 / NULLIF(COUNT(*), 0)",
        "CAST(COUNT(email) AS DECIMAL(10, 2)) / SUM(o.amount)",
        "COUNT(email) OVER (PARTITION BY amount ORDER BY amount DESC)",
        "COUNT(contact) /* contact = LOWER(email) */",
        "ROUND(n * rate) /* n = COUNT(contact); contact = LOWER(email); rate = 0.5 */",
        "ROUND(email) /* email = COUNT(email) */",
        "COUNTIF(email LIKE '%)%'); APPROX_COUNT_DISTINCT(email); HLL(email)",
        "CASE WHEN COUNT(email) > 0 THEN 'email; yes' ELSE 'no' END",
        "DISTINCTCOUNT('Our users'[email])",
        "COUNTD([email]) / SUM([amount])",
    ],
)
def test_a_count_passes_no_value(formula):
    assert only_counts(formula, "email", {"amount", "email"})


@pytest.mark.parametrize(
    "formula",
    [
        "MAX(email)",
        "DISCOUNT(email)",
        "my_count(email)",
        "COUNT(email) || MAX(email)",
        'COUNT(email) || MAX(u."Email")',
        "COUNT(email) || MAX(renamed)",
        "COUNT(id) || MAX(email.amount)",
        "COUNT(email); email",
        "COUNT(email); MAX(email)",
        "'COUNT(' || email || ')'",
        "MAX(email) || n /* n = COUNT(email) */",
        "amount || COUNT(*) /* amount = LOWER(email) */",
        "email || COUNT(*) /* email = LOWER(email) */",
        "UPPER(x) /* x = COUNT(email); x = MAX(email) */",
        "COUNT(email) + COUNT(email…",
        "COUNT(email) || …",
        "Takes the count(s) and the address",
    ],
)
def test_any_other_use_or_any_doubt_may_pass_it(formula):
    assert not only_counts(formula, "email", {"amount", "email"})
