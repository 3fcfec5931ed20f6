from sitecomb.model import Prose
from sitecomb.read.text import PageText


def judge(text: PageText) -> Prose:
    raise NotImplementedError
