import pytest

from senlight import InputError
from senlight_corpora.labelled import read_labelled
from senlight_corpora.tables import read_rows

TEXTS = ["None", 'she said "no", twice', "two\nlines; 好"]
SAVED = {
    "plain.csv": 'id,text\n1,None\n2,"she said ""no"", twice"\n3,"two\nlines; 好"\n',
    "excel.csv": '\ufeffID;Text\r\n1;None\r\n;\r\n2;"she said ""no"", twice"\r\n3;"two\r\nlines; 好"\r\n',
    "titled.csv": 'Survey, wave 2\n\nid, Message \n1,None\n2,"she said ""no"", twice"\n3,"two\nlines; 好",\n',
    "one-column.csv": 'text\nNone\nshe said "no", twice\n"two\nlines; 好"\n',
    "quoted.tsv": 'id\ttext\n1\tNone\n2\t"she said ""no"", twice"\n3\t"two\nlines; 好"\n',
    "rows.jsonl": '{"Text": "None"}\n\n{"text": "she said \\"no\\", twice"}\n{"text": "two\\nlines; 好"}',
}


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    return tmp_path / name


@pytest.mark.parametrize("name", SAVED)
def test_a_table_is_read_as_people_save_it(tmp_path, name):
    assert [row.cells["text"] for row in read_rows(saved(tmp_path, name, SAVED[name]))] == TEXTS


def test_a_tsv_from_a_script_keeps_its_quotation_marks(tmp_path):
    path = saved(tmp_path, "t.tsv", 'text\tid\n"Great" he said\t1\n"unclosed\t2\n')
    assert [row.cells["text"] for row in read_rows(path)] == ['"Great" he said', '"unclosed']


def test_two_stray_quotation_marks_do_not_swallow_the_rows_between(tmp_path):
    path = saved(tmp_path, "t.tsv", 'id\ttext\n1\t"I am done\n2\tgreat day\n3\tmy screen is 27"\n')
    assert [row.cells["text"] for row in read_rows(path)] == ['"I am done', "great day", 'my screen is 27"']


def test_a_column_called_p_is_not_taken_for_valence(tmp_path, capsys):
    path = saved(tmp_path, "t.csv", "text,valence,arousal,dominance,p,famliy,split\na,9,5,5,1,sad,train\n")
    assert read_labelled(path, (1, 9))["train"][0].labels.pad == (1, 0, 0)
    assert "not used: famliy, p" in capsys.readouterr().err


def test_a_named_column_wins_over_one_called_text(tmp_path):
    assert next(read_rows(saved(tmp_path, "t.csv", "text,Tweet\na,b\n"), "tweet")).cells["text"] == "b"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,body\n1,a\n", "no column 'text' or 'message'.*'id', 'body'"),
        ("t.csv", "id,text\n1,a\n2,b, c\n", "line 3: 3 cells under 2 columns"),
        ("t.csv", 'id,text\n1,"a\n2,b\n', "line 2: a quotation mark is unmatched"),
        ("t.csv", "text,Text\na,b\n", "two columns are named"),
        ("t.csv", "", "no header"),
        ("t.csv", "id,type,body\n1,image,look\n2,text,hello\n3,text,bye\n", "no column.*'type', 'body'"),
        ("t.jsonl", '{"text": "a", "Text": "b"}', "line 1: two columns"),
        ("t.jsonl", '{"text": "a"}\n[1]', "line 2: not one JSON object"),
        ("t.jsonl", '{"text": ["a"]}', "line 1: the text is a list"),
    ],
)
def test_a_broken_table_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read_rows(saved(tmp_path, name, content)))


def test_labels_are_rescaled_and_missing_ones_left_out(tmp_path):
    table = "Text;V;A;D;Subtext;Suppressed;Split\na;1;3;4,5;Passive-aggressive;yes;Train\nb;;;;none;;valid\n"
    splits = read_labelled(saved(tmp_path, "t.csv", table), (1, 5))
    assert splits["train"][0].labels.pad == pytest.approx((-1, 0, 0.75))
    assert splits["train"][0].labels.classes == {"subtext": {"passive_aggressive"}}
    assert splits["dev"][0].labels.heads == {"subtext"}


def test_the_18_items_stand_in_for_ratings(tmp_path):
    path = saved(tmp_path, "t.jsonl", '{"text": "a", "split": "train", "I1": 1, "I2": 3, "I7": 9, "I13": 5}')
    assert read_labelled(path)["train"][0].labels.pad == pytest.approx((-0.75, 1, 0))


@pytest.mark.parametrize(
    ("table", "scale", "message"),
    [
        ("text,v,a,d\na,3,3,3\n", None, "line 2: say what range"),
        ("text,v,a,d\na,3,3,7\n", (1, 5), "line 2: dominance must be a number from 1 to 5"),
        ("text,v,a,d\na,3,,3\n", (1, 5), "arousal is missing"),
        ("text,mode\na,crises\n", None, "did you mean 'crisis'"),
        ("text,mode\n,task\n", None, "line 2: message: the text is blank"),
        ("text,role,mode\na,assistant,\n", None, "line 2: an assistant's turn needs a `conversation`"),
        ("text,emotion\na,sad\n", None, "no labelled user message"),
        ("text,mode,conversation,split\na,task,1,train\nb,task,1,test\n", None, "changes its split"),
    ],
)
def test_a_bad_label_names_its_line(tmp_path, table, scale, message):
    with pytest.raises(InputError, match=message):
        read_labelled(saved(tmp_path, "t.csv", table), scale)
