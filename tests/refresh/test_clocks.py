"""A span is a clock only if it agrees with the times of both fetches."""

import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest
from babel import dates

from sitecomb.refresh.clocks import MASK, without_clocks

THEN = datetime(2026, 12, 31, 23, 36, 31, tzinfo=UTC).timestamp()  # 1798760191
MINUTE, HOUR, DAY = 60, 3_600, 86_400
NIGHT = DAY + 130  # to 2027-01-01 23:38:41
LANGUAGES = ["en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "tr", "ja", "ko", "zh", "vi"]


def masked(old, new, elapsed, then=THEN, **options):
    lines = without_clocks(old, new, [then], [then + elapsed], **options)
    return tuple(line.replace(MASK, "#") for line in lines)


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("Made at 23:36:31.", "Made at 23:38:39.", "Made at #."),
        ("It is 18:36 here", "It is 18:38 here", "It is # here"),
        ("5:21 AM in Nepal", "5:23 AM in Nepal", "# in Nepal"),
        ("12/31/2026 11:36 PM", "01/01/2027 11:38 PM", "#"),
        ("Stand: 01.01.27, 00:36 Uhr", "Stand: 02.01.27, 00:38 Uhr", "Stand: # Uhr"),
        ("2026-12-31T23:36:31.123Z", "2027-01-01T23:38:41.9Z", "#"),
        ("2027-01-01T01:36:31+02:00", "2027-01-02T01:38:41+02:00", "#"),
        ("Thu, 31 Dec 2026 23:36:31 GMT", "Fri, 01 Jan 2027 23:38:41 GMT", "#"),
        ("Thu Dec 31 18:36:31 EST 2026", "Fri Jan  1 18:38:41 EST 2027", "#"),
        ("[31/Dec/2026:23:36:31 +0000]", "[01/Jan/2027:23:38:41 +0000]", "[#]"),
        (
            "Today is Thursday, December 31st, 2026",
            "Today is Friday, January 1st, 2027",
            "Today is #",
        ),
        ("jeudi 31 décembre 2026 à 23h36", "vendredi 1er janvier 2027 à 23h38", "#"),
        ("2027年01月01日(金) 8時36分", "2027年01月02日(土) 8時38分", "#"),
        ("٣١/١٢/٢٠٢٦ ٢٣:٣٦", "٠١/٠١/٢٠٢٧ ٢٣:٣٨", "#"),
        ("[a](/a?t=1798760191)", "[a](/a?t=1798846721)", "[a](/a?t=#)"),
        ("[a](/a?_=1798760191123)", "[a](/a?_=1798846722001)", "[a](/a?_=#)"),
        ("[a](/a?expires=1798763791)", "[a](/a?expires=1798850321)", "[a](/a?expires=#)"),
        ("[a](/a?d=20261231T233631Z)", "[a](/a?d=20270101T233841Z)", "[a](/a?d=#)"),
        ("Opens 09:00. Now 23:36", "Opens 09:00. Now 23:38", "Opens 09:00. Now #"),
        ("At 23:36, 2 days ago", "At 23:38, 3 days ago", "At #, #"),
    ],
)
def test_the_time_of_the_fetch(old, new, left):
    assert masked(old, new, NIGHT) == (left, left)


@pytest.mark.parametrize("language", [*LANGUAGES, "fi", "nb", "da", "hi", "ar", "uk", "cs"])
def test_dates_and_times_as_each_language_writes_them(language):
    chance = random.Random(language)
    for width in ("short", "medium", "long", "full") * 5:
        then, zone = THEN + chance.randrange(365 * DAY), timedelta(hours=chance.randrange(-9, 10))
        moments = (datetime.fromtimestamp(t, timezone(zone)) for t in (then, then + NIGHT))
        old, new = (
            dates.format_date(moment, width, language)
            + " "
            + dates.format_time(moment, "medium", locale=language)
            for moment in moments
        )
        one, other = masked(old, new, NIGHT, then, language=language * (language not in LANGUAGES))
        assert one == other, (old, new)


@pytest.mark.parametrize(
    ("old", "new", "elapsed", "left"),
    [
        ("Posted 3 minutes ago.", "Posted 1 day ago.", DAY, "Posted #."),
        ("5 minutes ago", "6 minutes ago", 1, "#"),
        ("88秒前に投稿", "1分前に投稿", 2, "#に投稿"),
        ("44 days ago", "1 month ago", DAY, "#"),
        ("vor 5 Stunden", "vor 1 Tag", DAY, "#"),
        ("Von Ann vor weniger als 1 Minute", "Von Ann vor etwa 1 Stunde", HOUR, "Von Ann #"),
        ("il y a 2 jours", "il y a 3 jours", DAY, "#"),
        ("更新3日前", "更新4日前", DAY, "更新#"),
        ("4 дня назад", "5 дней назад", DAY, "#"),
        ("by Ann less than a minute ago", "by Ann about 1 hour ago", HOUR, "by Ann #"),
        ("by [Ann](/u) less than a minute ago", "by [Ann](/u) 1 minute ago", 50, "by [Ann](/u) #"),
        ("[less than a minute](/a) ago", "[about 1 hour](/a) ago", HOUR, "[#](/a) ago"),
        ("vor [etwa 5 Stunden](/a)", "vor [1 Tag](/a)", DAY, "vor [#](/a)"),
        ("added about 5 hours ago", "added 1 day ago", DAY, "added #"),
        ("1 day ago", "3 days ago", DAY, "#"),  # Rails says "1 day" for up to 42 hours
        ("Just now", "2 minutes ago", 130, "#"),
        ("seen just now", "seen 2 minutes ago", 130, "seen #"),
        ("5 hours ago", "yesterday", DAY, "#"),
        ("a minute ago", "an hour ago", HOUR, "#"),
        ("Today at 10:15", "Yesterday at 10:15", DAY, "# at 10:15"),
        ("4 weeks ago", "last month", 3 * DAY, "#"),
        ("1 day, 2 hours ago", "2 days, 3 hours ago", DAY + HOUR, "#"),
        ("5m ago", "2h ago", 2 * HOUR, "#"),
        ("1 day ago, 2 days ago", "2 days ago, 3 days ago", DAY, "#, #"),
        ("a.c 5.2 minutes", "a.c 5.3 minutes", 3, "a.c #"),
        ("a.c 5.2 minutes", "a.c 24.1 hours", DAY, "a.c #"),
        ("a.c 7 seconds", "a.c 12 seconds", 5, "a.c #"),
        ("a.c 3.4 days", "a.c 4.4 days", DAY, "a.c #"),
    ],
)
def test_an_age_that_has_moved_with_the_clock(old, new, elapsed, left):
    assert masked(old, new, elapsed) == (left, left)


def test_an_age_with_no_digit_is_read_in_the_language_of_the_page():
    lines = "il y a moins d'une minute", "il y a environ une heure"

    assert masked(*lines, HOUR, language="fr-CA") == ("#", "#")


@pytest.mark.parametrize("language", [*LANGUAGES, "hi", "th", "id", "uk", "cs", "sv", "hu"])
def test_ages_as_each_language_writes_them(language):
    for age in (200, 5 * HOUR, 3 * DAY, 4 * DAY):
        old, new = (
            dates.format_timedelta(-seconds, add_direction=True, threshold=1, locale=language)
            for seconds in (age, age + DAY)
        )
        assert masked(old, new, DAY) == ("#", "#")


@pytest.mark.parametrize(
    ("old", "new", "elapsed"),
    [
        ("Check-out time is 11:00", "Check-out time is 10:00", NIGHT),
        ("Due 2027-03-01 12:00:00", "Due 2027-04-01 12:00:00", NIGHT),
        ("Due 2027-03-01 23:36:31", "Due 2027-03-02 23:38:41", NIGHT),
        ("Next: 31 Dec, 18:00", "Next: 1 Jan, 18:00", NIGHT),
        ("Made at 23:36:31", "Made at 21:38:41", NIGHT),
        ("Made at 20:36:31Z", "Made at 20:38:41Z", NIGHT),
        ("31 Dec open 23:36", "1 Jan shut 23:38", NIGHT),
        ("Room 30", "Room 31", DAY),
        ("Costs 23.36", "Costs 23.38", NIGHT),
        ("Order 1798760191", "Order 1798760192", DAY),
        ("Order 5798760191", "Order 5798760192", 1),
        ("3 days ago", "2 days ago", DAY),
        ("3 days ago", "5 days ago", NIGHT),
        ("3 days ago", "1 hour ago", DAY),
        ("90 days ago", "1 month ago", DAY),
        ("3 hours ago", "4 hours ago", DAY),
        ("1 minute ago", "less than a minute ago", 1),
        ("Delivery in 3 days", "Delivery in 4 days", DAY),
        ("Delivery in 3 days", "Delivery in 2 days", DAY),
        ("Lasts 3 days", "Lasts 4 days", DAY),
        ("Closed tomorrow", "Closed today", DAY),
        ("Available now", "Available today", HOUR),
        ("version 1", "version 2", 1),
        ("Cook 5 minutes", "Cook 6 minutes", 1),
        ("Timeout 5 seconds", "Timeout 8 seconds", 1),
        ("Runs 5.2 hours", "Runs 5.3 hours", 1),
        ("Open on Thursday", "Open on Friday", DAY),
    ],
)
def test_an_edit_is_left_alone(old, new, elapsed):
    assert masked(old, new, elapsed) == (old, new)


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("Open 31 Dec", "Closed 1 Jan", ("Open #", "Closed #")),
        ("opened 3 minutes ago", "closed 1 day ago", ("opened #", "closed #")),
        ("opened a minute ago", "closed 1 day ago", ("opened #", "closed #")),
        ("by Ann 3 minutes ago", "by Ann Lee 1 day ago", ("by Ann #", "by Ann Lee #")),
        ("is sold 3 minutes ago", "is sold out 1 day ago", ("is sold #", "is sold out #")),
        ("paid 3 days ago", "paid back 4 days ago", ("paid #", "paid back #")),
        ("[3 days](/a) ago", "[4 days](/b) ago", ("[#](/a) ago", "[#](/b) ago")),
        ("23:36 and 10:00", "23:38 and 11:00", ("# and 10:00", "# and 11:00")),
        ("12月31日営業", "1月1日休業", ("#営業", "#休業")),
    ],
)
def test_an_edit_beside_a_clock_stays(old, new, left):
    for is_stamped in (False, True):
        one, other = masked(old, new, NIGHT, is_stamped=is_stamped)
        assert (one.replace(" a #", " #"), other) == left


@pytest.mark.parametrize(
    ("old", "new"), [("3 days", "4 days"), ("about 5 hours", "1 day"), ("in 3 days", "in 2 days")]
)
def test_a_stamp_stands_for_the_word_ago(old, new):
    assert masked(old, new, DAY) == (old, new)
    assert masked(old, new, DAY, is_stamped=True) == ("#", "#")


@pytest.mark.parametrize("text", ["Check-out is at {}:00", "Next on {} Jan at 18:00"])
def test_a_round_time_is_not_taken_for_the_hour_of_a_nightly_run(text):
    then = datetime(2027, 1, 10, 11, tzinfo=UTC).timestamp()
    old, new = text.format(10), text.format(11)

    assert masked(old, new, DAY + HOUR * ("Jan" not in text), then) == (old, new)


def test_either_clock_will_do_but_not_a_mix():
    ours, theirs = THEN + 500, THEN
    lines = "23:36:31", "23:38:41"

    assert without_clocks(*lines, [ours, theirs], [ours + NIGHT, theirs + NIGHT]) == (MASK, MASK)
    assert without_clocks(*lines, [ours, theirs], [theirs + NIGHT, ours + NIGHT]) == lines


@pytest.mark.parametrize("language", ["", "xx", "../root", "con", "nb-NO", "sr-Latn", "\0"])
def test_any_text_and_any_language_is_taken(language):
    chance = random.Random(language)
    pieces = [*"0123 :.-/[]()İß²日前月", "23:36", "31", "Dec", " ago", "vor ", "day", "9" * 5_000]
    for _ in range(200):
        old, new = ("".join(chance.choices(pieces, k=8)) for _ in range(2))
        one, other = masked(old, new, NIGHT, language=language, is_stamped=chance.random() < 0.5)
        assert one.count("#") == other.count("#")


def test_a_line_with_no_words_loads_no_names():
    code = (
        "import sys; from sitecomb.refresh.clocks import without_clocks;"
        "without_clocks('10:00', '11:00', [0], [1]); sys.exit('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
