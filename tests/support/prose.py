"""A paragraph in each of a few languages, written and labelled by a model. They say the same."""

ENGLISH = (
    "The library opens at nine in the morning, and anyone who lives in the town may borrow "
    "books from it for three weeks without paying anything."
)
FRENCH = (
    "La bibliothèque ouvre à neuf heures du matin, et tous les habitants de la ville peuvent y "
    "emprunter des livres pendant trois semaines sans rien payer."
)
GERMAN = (
    "Die Bibliothek öffnet um neun Uhr morgens, und jeder, der in der Stadt wohnt, darf dort "
    "für drei Wochen Bücher ausleihen, ohne etwas zu bezahlen."
)
ARABIC = (
    "تفتح المكتبة أبوابها في الساعة التاسعة صباحا، ويمكن لكل من يسكن في المدينة أن يستعير منها "
    "الكتب لمدة ثلاثة أسابيع دون أن يدفع أي شيء."
)
RUSSIAN = (
    "Библиотека открывается в девять часов утра, и каждый житель города может брать в ней книги "
    "на три недели, ничего за это не платя."
)
CHINESE = "图书馆每天早上九点开门，凡是住在本镇的居民都可以从这里免费借书，期限为三个星期。"
JAPANESE = "図書館は朝九時に開き、町に住んでいる人なら誰でも三週間無料で本を借りられます。"
