import pytest

from sitecomb.read.volatile import masked


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Page generated in 0.0123 seconds", "Page generated in 0.2 seconds"),
        ("Served at 9:15 pm CET", "Served at 10:02 am CET"),
        ("Rendered 12:00:01.", "Rendered 12:00:02."),
        ("2030-01-31T18:00:59Z", "2030-02-01T03:10:00Z"),
        ("Thu, 31 Jan 2030 18:00:59 GMT", "Fri, 01 Feb 2030 03:10:00 GMT"),
        ("Thu Jan 31 18:00:59 2030", "Fri Feb  1 03:10:00 2030"),
        ("Today is January 31st, 2030", "Today is February 1st, 2030"),
        ("Posted 3 minutes ago", "Posted a day ago"),
        ("Token: a1b2c3d4", "Token: 99ffe0aa"),
        ("id 3f2b8c1e-9d4a-4b6f-8e2d-1a5c7b9e0f3d", "id 7c9e6679-7425-40de-944b-e07fc1f90ae7"),
        ("form Xk29fLq8Zp41vBn7Tr", "form p0Qm7Ry2Lc93hWd5Ns"),
    ],
)
def test_clocks_and_tokens_make_no_difference(one, other):
    assert masked(one) == masked(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The ferry leaves at 10:00", "The ferry leaves at 11:00"),
        ("Deadline: 2030-01-31 18:00", "Deadline: 2030-02-28 18:00"),
        ("Record: 2:03:59", "Record: 2:01:39"),
        ("Updated price: 12", "Updated price: 13"),
        ("Get report-2029-q3-final-v2", "Get report-2029-q4-final-v2"),
        ("Certified to ISO27001", "Certified to ISO27002"),
        ("IBAN DE89370400440532013000", "IBAN DE89370400440532013001"),
        ("MD5 d41d8cd98f00b204e9800998ecf8427e", "MD5 0cc175b9c0f1b6a831c399e269772661"),
    ],
)
def test_an_edit_to_a_time_or_a_code_does(one, other):
    assert masked(one) != masked(other)
