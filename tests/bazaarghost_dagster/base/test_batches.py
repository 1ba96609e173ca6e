from bazaarghost_dagster.base.batches import in_batches


def test_a_batch_ends_at_its_count_or_before_it_would_pass_its_size():
    assert list(in_batches([1, 1, 1, 9, 2, 8, 20, 1], 3, int, 10)) == [[1, 1, 1], [9], [2, 8], [20], [1]]
    assert list(in_batches("abc", 2)) == [["a", "b"], ["c"]]
    assert list(in_batches([], 2)) == []
