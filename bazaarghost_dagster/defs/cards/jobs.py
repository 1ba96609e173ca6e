from bazaarghost_dagster.defs.conventions import asset_job
from bazaarghost_dagster.orchestration import jobs

cards_job = asset_job(jobs.CARDS, ["cards"], "Fetch what has changed in the sources of cards, if there are any.")
