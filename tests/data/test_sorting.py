from patchforest.data.sorting import Sorter


def test_no_name_leaves_the_folder_or_shares_one_and_no_file_is_overwritten(tmp_path):
    classes = ["../up", "a/b", "a_b", "A_B", ".", "_unsure", "é" * 300]
    sorter = Sorter(tmp_path / "sorted", classes)
    for i, name in enumerate(classes):
        (tmp_path / "x.png").write_text(str(i))
        for _ in range(2):
            sorter.place(str(tmp_path / "x.png"), name)
        sorter.place(str(tmp_path / "x.png"), name, confidence=0.5)
    sorter.place(str(tmp_path / "x.png"), "a/b", unfamiliar=True)
    found = {f.name: sorted(p.read_text() for p in f.iterdir()) for f in tmp_path.glob("sorted/*")}
    assert (found.pop("_unsure"), found.pop("_unfamiliar")) == (list("0123456"), ["6"])
    assert sorted(found.values()) == [[text] for text in "0123456"]
    assert len({name.casefold() for name in found if not name.startswith(".")}) == 7
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sorted", "x.png"]
