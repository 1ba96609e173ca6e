-- The random sample does not show, beyond its margin, that more than a tenth of the names are misread.
select exact, names
from exact_names
where high < 0.9
