import random

from headwater.backend.query.template_timeline import TemplateTimeline


def test_few_templates_are_picked_and_none_that_ran_in_the_period_is_missed():
    rng = random.Random(1)
    lives = [(start := rng.randrange(10_000), start + rng.choice([0] * 200 + [5, 50, 9000])) for _ in range(2000)]
    timeline = TemplateTimeline({"id": n, "first_seen": a, "effective_at": b} for n, (a, b) in enumerate(lives))
    latest = max(range(2000), key=lambda n: lives[n][1])
    for start in range(0, 10_000, 97):
        picked = timeline.around(start, start + 20)
        assert picked >= {latest, *(n for n, (a, b) in enumerate(lives) if a <= start + 20 and b >= start)}
        assert len(picked) < 80
