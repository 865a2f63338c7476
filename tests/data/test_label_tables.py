import io

import numpy as np
import openpyxl
import pytest

from patchforest.core.errors import InputError
from patchforest.data.labels.rows import Row, read_labels
from patchforest.data.tables import write_csv


def rows_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na.jpg,red vélo\n#b.jpg,\n",
        "\ufeffPath;Label\r\na.jpg;red vélo \r\n#b.jpg;\r\n;\r\n;\r\n",
        "sep=;\npath;label\na.jpg;red vélo\n#b.jpg",
        "path\tlabel\ra.jpg\tred\xa0 ve\u0301lo\r#b.jpg\t\r",
        'id,class,File name\n1,red vélo,a.jpg\n2,"",#b.jpg\n',
        'My leaves, 2024\n\n"path", "label"\n# checked\n"a.jpg", "red vélo"\n#b.jpg, \n',
        "path,label,,\na.jpg,red vélo,,\npath,label,,\n#b.jpg,,,\n",
        'path,image,label,notes\na.jpg,1,red vélo,"two,\nlines"\n#b.jpg,2,,\n',
        "a.jpg,red vélo\n#b.jpg,\n",
        "image_id,age,dx\na.jpg,70,red vélo\n#b.jpg,3,\n",
        "path,label;\na.jpg,;red vélo\n#b.jpg,;\n",
        "file, bus, red vélo, notes\na.jpg, 0, 1.0E+00, fine\n#b.jpg, 0, 0, dark\n",
        "id;bus;red vélo\na.jpg;FALSE;TRUE\n#b.jpg;;\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    found = [(row.path, row.label) for row in rows_of(tmp_path, text)]
    assert found == [("a.jpg", "red vélo"), ("#b.jpg", None)]


def test_rows_keep_their_split_group_and_line(tmp_path):
    rows = rows_of(tmp_path, "group,path,label,split\n\n01,x\\a.jpg,cow,Test\n")
    assert rows == [Row("x\\a.jpg", "cow", "Test", "01", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("path,score\na.jpg,1\n", "'label'.*'path,score'"),
        ("image,file,label\n1,a.jpg,cow\n", "'image' and 'file'"),
        ("path,label\na.jpg,cow, brown\n", "line 2: more values"),
        ("path,label\n,cow\n", "line 2.*no path"),
        ('path,label\na.jpg,"cow\nb.jpg,cow\n', "line 2.*quote"),
        ('path,label\na.jpg,"cow\nb.jpg,"cow"\n', "line 2.*quote"),
        ("path,cow,bus\na.jpg,1,0\nb.jpg,1,1\n", "line 3.*both 'cow' and 'bus'"),
        ("path,cow,bus,car\na.jpg,1,0,0\nb.jpg,0,0,1\nc.jpg,0,0,l\n", "line 4: 'l' under 'car'"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        rows_of(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "utf-8"])
@pytest.mark.parametrize("label", ["é", "très abîmé", "Größe", "cœur", "señal 5 µm"])
def test_each_of_excels_encodings_keeps_the_accents(tmp_path, encoding, label):
    assert rows_of(tmp_path, f"path,label\r\na.jpg,{label}\r\n", encoding)[0].label == label


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if name == "merged":
            sheet.merge_cells("C4:C5")
    book.save(path)
    return path


def test_a_workbook_is_read_from_the_sheet_with_the_labels(tmp_path):
    rows = [[None, "Cows"], [], [None, "id", "label"], [None, 7, "NA"], [None, 8], [None, 9, 1]]
    found = read_labels(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], merged=rows))
    assert found == [Row("7", "NA", line=4), Row("8", "NA", line=5), Row("9", "1", line=6)]


def test_an_ambiguous_or_damaged_workbook_is_refused_with_the_cause(tmp_path):
    rows = [["path", "label"], ["a.jpg", "cow"]]
    with pytest.raises(InputError, match="sheets 'old' and 'new'"):
        read_labels(workbook(tmp_path / "a.xlsx", old=rows, new=rows))
    (tmp_path / "a.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:900])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_labels(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [("always", "a", True), ("if accents", "é", True), ("if accents", "a", False)],
)
def test_a_table_for_typing_into_tells_excel_its_encoding(tmp_path, marked, text, expected):
    write_csv(tmp_path / "a.csv", ["x"], [[text]], marked)
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf") == expected


def test_labels_come_back_as_they_were_written(tmp_path):
    labels = ["NA", "None", "007", "=1+1", "-1", "@a", "'=a", "''+a", "'a", 'a,"b";c', "自転車"]
    write_csv(tmp_path / "a.csv", ["path", "label"], [("=a.jpg", label) for label in labels])
    found = [(row.path, row.label) for row in read_labels(tmp_path / "a.csv")]
    assert found == [("=a.jpg", label) for label in labels]


def test_formulas_are_disarmed_and_numbers_are_not():
    out = io.StringIO()
    row = ["-1", -1, np.float32(-0.1), np.float64(2.5), np.float32("nan"), None, True, "\udce9.jpg"]
    write_csv(out, ["=cow"], [row])
    assert out.getvalue() == "'=cow\n'-1,-1,-0.1,2.5,,,True,\\udce9.jpg\n"


def test_a_failed_write_leaves_the_old_table(tmp_path):
    write_csv(tmp_path / "a.csv", ["x"], [[1]])
    with pytest.raises(ZeroDivisionError):
        write_csv(tmp_path / "a.csv", ["x"], ([1 / n] for n in (1, 0)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["x\n1\n"]
