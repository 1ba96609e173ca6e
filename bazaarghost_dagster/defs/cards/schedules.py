from bazaarghost_dagster.defs.cards.jobs import cards_job
from bazaarghost_dagster.defs.conventions import schedule

cards_schedule = schedule(cards_job, "23 5 * * 4")
