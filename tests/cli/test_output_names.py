"""What --output may name, and what its ending says."""

import csv
import json
import tomllib

import pytest

import sitecomb as api


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["get", "-o", "s3://bucket/x"], "--output: expected a path on this machine, not a URL"),
        (["list", "-o", "GS://bucket/x.txt"], "--output: expected a path on this machine"),
        (["get", "-o", "-"], "--output: expected a folder"),
        (["archive", "-o", "-"], "--output: expected a folder"),
        (["map", "--state", "-"], "--state: expected a folder"),
        (["list", "-o", "out.XLSX"], "list cannot write a .xlsx file"),
        (["map", "-o", "sitemap.xml"], "end the name with one of .csv, .json, .jsonl, .ndjson"),
        (["archive", "-o", "site.warc.gz"], "archive fills a folder"),
    ],
)
def test_a_place_that_cannot_be_meant_is_refused(sitecomb, site, arguments, message):
    run = sitecomb(*arguments, site.url())

    assert (run.code, site.log, list(sitecomb.folder.iterdir())) == (2, [], [])
    assert message in run.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('output = "s3://bucket"\n[get]', "output: expected a path on this machine"),
        ('output = "-"\n[get]', "output: expected a folder"),
        ('state = "-"\n[get]', "state: expected a folder"),
        ('[get]\noutput = "-"', "get.output: expected a folder"),
        ('[archive]\noutput = "s3://bucket"', "archive.output: expected a path on this machine"),
        ('[list]\noutput = "urls.csv.gz"', "list.output: list cannot write a .gz file"),
    ],
)
def test_job_files_and_python_refuse_the_same(site, tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (job := tmp_path / "job.toml").write_text(f'seeds = "{site.url()}"\n{text}')

    with pytest.raises(api.UsageError, match=message):
        api.Job.load(job)
    with pytest.raises(api.UsageError, match=message):
        api.Job(**tomllib.loads(job.read_text()))


@pytest.mark.parametrize("name", ["./-", "./s3:/x", "site.zip/"])
def test_an_odd_folder_can_still_be_asked_for(sitecomb, site, name):
    assert sitecomb.get(site.page("/").url(), "-o", name).code == 0
    assert (sitecomb.folder / name / "manifest.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["list", "-o", "out.CSV"], "url,size,"),
        (["list", "-o", "out.ndjson"], '{"url":'),
        (["list", "--format", "text", "-o", "out.csv"], "http://"),
        (["list", "--format", "csv", "-o", "out.xls"], "url,size,"),
        (["grep", "page", "-o", "out.json"], '{"query":'),
        (["map", "-o", "map.csv"], "url,kind,"),
        (["map", "-o", "map.txt"], '[{"url":'),
    ],
)
def test_the_ending_picks_the_format_unless_one_is_given(sitecomb, site, arguments, start):
    line = [*arguments, site.page("/").url(), "--rate", 0]
    written = sitecomb.folder / arguments[-1]
    (job := sitecomb.folder / "job.toml").write_text(sitecomb(*line, "--print-job").out)

    sitecomb(*line)
    assert written.read_text().startswith(start)
    written.unlink()
    api.Job.load(job).run()
    assert written.read_text().startswith(start)


def test_the_ending_picks_the_format_in_python(site, tmp_path):
    url = site.page("/").url()

    api.list_files(url, rate=0, output=tmp_path / "urls.json")
    api.Job(url, rate=0, output=tmp_path, map={"output": tmp_path / "map.csv"}).run()

    assert json.loads((tmp_path / "urls.json").read_text())[0]["url"] == url
    assert (tmp_path / "map.csv").read_text().startswith("url,kind,")


def test_a_plain_number_is_no_formula(site, tmp_path):
    numbers, formulas = ["-1.5", "+3", "-1,5", "-2e-3", "-.5", "-4%"], ["-1+2", "-A1", "=1", "-"]
    cells = api.Output(tmp_path / "out.csv", lambda _: [{"a": a} for a in numbers + formulas])

    api.Job(site.page("/").url(), rate=0, outputs=[cells]).run()

    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["a"] for row in rows] == numbers + ["'" + formula for formula in formulas]
