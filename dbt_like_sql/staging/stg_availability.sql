-- One row per video that has been checked. Only a definite answer sets `availability`, so a failed check hides nothing.
with checks as (select * from lake.availability_checks)

select * from availability_from(checks)
