"""Seeded sentences in four languages, from phrases that a model wrote."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Language:
    """The phrases of one language. Each list is one string, with `|` between its items."""

    code: str
    pattern: str
    who: str
    did: str
    what: str
    where: str
    link: str
    clock: str
    token: str
    ages: tuple[str, str]  # in seconds and in minutes

    def title(self, chance: Random) -> str:
        words = f"{_pick(chance, self.what)} {_pick(chance, self.where)}"
        return f"{words[0].upper()}{words[1:]} ({chance.randint(1950, 2025)})"

    def sentence(self, chance: Random) -> str:
        parts = {name: _pick(chance, getattr(self, name)) for name in ("who", "did", "what")}
        return self.pattern.format(
            **parts, where=_pick(chance, self.where), number=chance.randint(12, 980)
        )

    def paragraph(self, chance: Random) -> tuple[str, ...]:
        return tuple(self.sentence(chance) for _ in range(chance.randint(2, 4)))

    def with_another_verb(self, sentence: str, chance: Random) -> str:
        verbs = self.did.split("|")
        old = next(verb for verb in verbs if verb in sentence)
        return sentence.replace(old, chance.choice([verb for verb in verbs if verb != old]), 1)

    def age(self, seconds: int) -> str:
        return self.ages[0].format(seconds) if seconds < 90 else self.ages[1].format(seconds // 60)


def _pick(chance: Random, items: str) -> str:
    return chance.choice(items.split("|"))


ENGLISH = Language(
    "en",
    "{who} {did} {what} {where}, which took {number} hours.",
    who="The harbour master|A visiting engineer|Our youngest volunteer|The rowing club|"
    "A retired teacher|The parish council|One local carpenter|The coast guard|A team of students|"
    "The ferry company|An amateur historian|The night watchman",
    did="inspected|repaired|painted|measured|photographed|cleaned|rebuilt|surveyed|moved|sketched",
    what="the wooden footbridge|an old signal lamp|the tide gauge|a stranded barge|"
    "the customs house|several iron bollards|the chapel roof|a forgotten slipway|the fog bell|"
    "the lifeboat shed|a granite milestone|the weather vane",
    where="near the salt marsh|behind the fish market|on the northern quay|below the cliffs|"
    "beside the railway|at the river mouth|opposite the school|along the towpath|past the dunes",
    link="Read the full survey",
    clock="Printed on {}",
    token="Quote {} when you write to us",
    ages=("Posted {} seconds ago", "Posted {} minutes ago"),
)
GERMAN = Language(
    "de",
    "{who} hat {what} {where} in {number} Stunden {did}.",
    who="Der Hafenmeister|Eine Ingenieurin aus Kiel|Der Segelverein|Ein pensionierter Lehrer|"
    "Die Gemeinde|Eine junge Tischlerin|Die Feuerwehr|Der Heimatverein|Eine Schulklasse|"
    "Die Reederei|Unser Nachbar|Das Bauamt",
    did="geprüft|repariert|gestrichen|vermessen|fotografiert|gereinigt|erneuert|versetzt",
    what="die hölzerne Brücke|das alte Leuchtfeuer|den Pegel|einen gestrandeten Kahn|das Zollhaus|"
    "mehrere Poller|das Kirchendach|die Nebelglocke|den Bootsschuppen|die Wetterfahne",
    where="am Deich|hinter dem Fischmarkt|an der Nordmole|unter der Steilküste|neben dem Bahnhof|"
    "vor der Schleuse|gegenüber der Schule|bei den Dünen",
    link="Zum ganzen Bericht",
    clock="Stand: {}",
    token="Ihr Vorgang: {}",
    ages=("Verfasst vor {} Sekunden", "Verfasst vor {} Minuten"),
)
RUSSIAN = Language(
    "ru",
    "{who} {did} {what} {where}, потратив {number} ч.",
    who="Начальник порта|Приезжий инженер|Местный плотник|Бывший учитель|Городской совет|"
    "Молодой лоцман|Смотритель музея|Отряд студентов|Капитан парома|Ночной сторож",
    did="осмотрел|починил|покрасил|измерил|сфотографировал|очистил|перестроил|зарисовал",
    what="деревянный мост|старый маяк|водомерный пост|заброшенный причал|здание таможни|"
    "чугунные тумбы|купол часовни|сигнальный колокол|лодочный сарай|медный флюгер",
    where="возле болота|за рыбным рынком|на северной набережной|под обрывом|около вокзала|"
    "в устье реки|напротив школы|среди дюн",
    link="Полный отчёт",
    clock="Страница создана {}",
    token="Номер обращения: {}",
    ages=("Написано {} сек. назад", "Написано {} мин. назад"),
)
JAPANESE = Language(
    "ja",
    "{who}は{number}時間をかけて、{where}{what}を{did}。",
    who="港の管理人|若い技師|地元の大工|退職した先生|町の議会|漁業組合|学生の一団|渡し船の船長|郷土史家",
    did="点検した|修理した|塗り直した|測量した|撮影した|掃除した|建て替えた|写生した",
    what="木の橋|古い灯台|潮位計|座礁した船|税関の建物|神社の屋根|霧の鐘|救命艇の小屋|風見鶏",
    where="湿地の近くで|魚市場の裏で|北の岸壁で|崖の下で|駅のそばで|河口で|学校の向かいで|砂丘の先で",
    link="報告の全文",
    clock="表示日時 {}",
    token="受付番号 {}",
    ages=("{}秒前に投稿", "{}分前に投稿"),
)
LANGUAGES = (ENGLISH, ENGLISH, GERMAN, RUSSIAN, JAPANESE)
