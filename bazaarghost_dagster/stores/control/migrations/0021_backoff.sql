-- Waiting as long again as a thing has been failing doubles each wait, with no count of failures to keep.
create function control.backoff(failing_for interval, shortest interval, longest interval) returns interval
language sql immutable parallel safe
return least(greatest(failing_for, shortest), longest);
