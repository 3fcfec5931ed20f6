"""Train the main-content model and write it into the package.

    python -m scripts.train_main_content FOLDER [--cross-validate]

FOLDER holds the labelled pages as pages.jsonl.xz: the development split of WCXB v1.0, by Murrough
Foley (CC-BY-4.0). The held-out part of them is never read into the model. With --cross-validate
nothing is written: each training part is scored by a model of the others, which is the figure to
tune on. Needs lightgbm, numpy and scipy.
"""

import argparse
import json
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import lightgbm
import numpy as np
from scipy import optimize, sparse, special

from sitecomb.extract.main_content import cleaning, extract, forest
from sitecomb.extract.main_content.blocks import INHERITANCE, split
from sitecomb.extract.main_content.features import Features
from sitecomb.extract.main_content.hints import hints_of
from sitecomb.extract.main_content.model import FILE, Model
from sitecomb.extract.main_content.names import Vocabulary, words_of
from tests.support.extraction import HELD_OUT, f1, labelled_pages, text_of, tree_of, words

# A word gets a weight only if this many sites use it, and only if it is in the list of plain words,
# which has no name of a site, a theme or a framework.
LEAST_DOMAINS = 12
PLAIN_WORDS = Path(__file__).with_name("main_content_words.txt")
PENALTY = 2.0
FOLDS = 4
SHINGLE = 4
BARE_EVERY = 3
BARE_WEIGHT = 0.4
FIRST = {"num_iterations": 24, "num_leaves": 16, "learning_rate": 0.35}
SECOND = {"num_iterations": 40, "num_leaves": 16, "learning_rate": 0.18}
BOOSTING = {
    "objective": "cross_entropy",
    "min_data_in_leaf": 200,
    "feature_fraction": 0.5,
    "lambda_l2": 100,
    "max_bin": 63,
    "extra_trees": True,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Example:
    """A page's blocks, with how much of each is in the label and how much each matters."""

    def __init__(self, page, *, is_bare=False):
        tree = tree_of(page["html"])
        if is_bare:
            make_bare(tree)
        self.domain, self.part = page["domain"], page["part"]
        self.hints = hints_of(tree)
        self.body = cleaning.body_of(tree)
        cleaning.drop_hidden(self.body)
        cleaning.drop_furniture(self.body)
        self.blocks, self.boxes = split(self.body, Vocabulary({}))
        texts = [words(block.text) for block in self.blocks]
        self.labels = np.array(align(texts, page["content"]))
        sizes = np.array([len(text) + 1.0 for text in texts])
        # What a wrong verdict on the block would cost the page's F1.
        content = len(words(page["content"]))
        self.weights = sizes / (content + 0.15 * sizes.sum() + 20)
        self.weights *= BARE_WEIGHT if is_bare else 1
        self.names = [
            {f"<{box.tag}>", *map(bytes.decode, words_of(box.name))} for box in self.boxes
        ]
        self.names[0] = set()
        self.is_usable = (self.labels * sizes).sum() > 0.3 * content

    def inherited_names(self, numbers):
        """Return a matrix of how much each word adds to each block's weight."""
        place = {box: n for n, box in enumerate(self.boxes)}
        own = [
            (n, numbers[word])
            for n, names in enumerate(self.names)
            for word in names
            if word in numbers
        ]
        rows, columns, shares = [], [], []
        for row, block in enumerate(self.blocks):
            box, share = block.first, 1.0
            while box is not self.boxes[0]:
                rows.append(row)
                columns.append(place[box])
                shares.append(share)
                box, share = box.parent, share * INHERITANCE
        paths = sparse.csr_array((shares, (rows, columns)), (len(self.blocks), len(self.boxes)))
        indices = np.array(own, dtype=int).reshape(-1, 2).T
        return paths @ sparse.csr_array((np.ones(len(own)), indices), (len(place), len(numbers)))

    def features(self, vocabulary):
        return Features(*split(self.body, vocabulary), self.hints)


def make_bare(tree):
    """Make the page like an old one, or one whose names are in another language or generated."""
    tree.remove("meta, script")
    for element in list(tree.iter_elements()):
        if name := element.attr("class"):
            element.attrs["class"] = str(zlib.crc32(name.encode()))
        for attribute in ("id", "role"):
            element.attrs.pop(attribute, None)
        if element.tag in ("main", "article", "section", "header", "footer", "nav", "aside"):
            element.tag = "div"


def examples_of(pages):
    bare = [Example(page, is_bare=True) for page in pages[::BARE_EVERY]]
    return [*map(Example, pages), *bare]


def align(texts, content):
    """Return the share of each block's words that the label has in the same order."""
    wanted = words(content)
    flat = [word for text in texts for word in text]
    in_label, in_page = Counter(shingles(wanted)), Counter(shingles(flat))
    covered = np.zeros(len(flat))
    for start, shingle in enumerate(shingles(flat)):
        if shingle in in_label:
            part = covered[start : start + SHINGLE]
            np.maximum(part, min(1, in_label[shingle] / in_page[shingle]), out=part)
    lines = Counter(tuple(words(line)) for line in content.splitlines())
    copies = Counter(map(tuple, texts))
    labels, start, seen = [], 0, Counter()
    for text in map(tuple, texts):
        if text:
            label = covered[start : start + len(text)].mean()
            if copies[text] == 1 or len(text) >= SHINGLE:
                label = max(label, min(1, lines[text] / copies[text]))
            if len(text) >= 2 * SHINGLE:
                # Of a passage that the page repeats, the first copies are the ones to keep.
                label = min(1, max(0, label * copies[text] - seen[text]))
                seen[text] += 1
        else:
            label = labels[-1] if labels else 0
        labels.append(label)
        start += len(text)
    return labels


def shingles(sequence):
    return zip(*(sequence[n:] for n in range(SHINGLE)), strict=False)


def common_words(examples):
    domains = defaultdict(set)
    for example in examples:
        for word in set().union(*example.names):
            domains[word].add(example.domain)
    plain = set(PLAIN_WORDS.read_text().split())
    return sorted(
        word for word, users in domains.items() if len(users) >= LEAST_DOMAINS and word in plain
    )


def fit_words(names, labels, weights):
    """Return the weights of a logistic regression, without its intercept."""

    def loss(values):
        odds = names @ values[1:] + values[0]
        errors = weights * (special.expit(odds) - labels)
        cost = weights @ (np.logaddexp(0, odds) - labels * odds)
        gradient = np.r_[errors.sum(), names.T @ errors + PENALTY * values[1:]]
        return cost + PENALTY / 2 * values[1:] @ values[1:], gradient

    start = np.zeros(names.shape[1] + 1)
    options = {"maxiter": 60}
    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x[1:]


def fit_forest(table, labels, weights, shape):
    data = lightgbm.Dataset(table, labels, weight=weights / weights.mean())
    return lightgbm.train({**BOOSTING, **shape}, data)


def table_of(columns, count):
    lanes = b"".join(column.to_bytes(2 * count, "little") for column in columns)
    return np.frombuffer(lanes, "<u2").reshape(-1, count).T.astype(np.float32)


def stored(booster):
    """Return the booster in the form of `forest.Trees`."""

    def lowest(node):
        while "left_child" in node:
            node = node["left_child"]
        return round(node["leaf_value"] * forest.SCALE)

    base, tests, trees = 0, {}, []
    for tree in booster.dump_model()["tree_info"]:
        base += lowest(tree["tree_structure"])
        splits, pending = [], [(tree["tree_structure"], 0)]
        while pending:
            node, slot = pending.pop()
            if "left_child" in node:
                left, right = node["left_child"], node["right_child"]
                test = (node["split_feature"], int(node["threshold"]) + 1)
                number = tests.setdefault(test, len(tests))
                splits.append([slot, number, lowest(right) - lowest(left)])
                pending += [(left, slot), (right, len(splits))]
        trees.append(splits)
    return {"base": base, "tests": list(tests), "trees": trees}


def train(examples):
    """Return the model as plain data.

    Each stage learns from what the stage before says about sites that it has not seen, because
    that is what it will be given in use.
    """
    examples = [example for example in examples if example.is_usable]
    domains = {name: n for n, name in enumerate(sorted({each.domain for each in examples}))}
    folds = [domains[example.domain] % FOLDS for example in examples]
    counts = [len(example.blocks) for example in examples]
    fold_of_row = np.repeat(folds, counts)
    others = [np.flatnonzero(fold_of_row != fold) for fold in range(FOLDS)]
    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([example.weights for example in examples])

    known = common_words(examples)
    numbers = {word: n for n, word in enumerate(known)}
    names = sparse.vstack([example.inherited_names(numbers) for example in examples]).tocsr()

    def weigh_words(rows):
        values = fit_words(names[rows], labels[rows], weights[rows])
        return dict(zip(known, (100 * values).round().astype(int).tolist(), strict=True))

    vocabularies = [Vocabulary(weigh_words(rows)) for rows in others]
    pages = [each.features(vocabularies[fold]) for each, fold in zip(examples, folds, strict=True)]
    first = np.vstack([table_of(page.of_markup(), page.count) for page in pages])

    chances = np.zeros(len(labels))
    for fold, rows in enumerate(others):
        booster = fit_forest(first[rows], labels[rows], weights[rows], FIRST)
        chances[fold_of_row == fold] = booster.predict(first[fold_of_row == fold], num_threads=1)
    by_page = zip(pages, np.split(chances, np.cumsum(counts)[:-1]), strict=True)
    more = np.vstack([table_of(page.of_chances(own.tolist()), page.count) for page, own in by_page])
    return {
        "words": weigh_words(np.arange(len(labels))),
        "first": stored(fit_forest(first, labels, weights, FIRST)),
        "second": stored(fit_forest(np.hstack([first, more]), labels, weights, SECOND)),
    }


def cross_validate(pages, examples):
    scores = defaultdict(list)
    for part in sorted({page["part"] for page in pages}):
        model = Model(train([example for example in examples if example.part != part]))
        for page in pages:
            if page["part"] == part:
                score = f1(text_of(extract(tree_of(page["html"]), model)), page["content"])
                scores["all"].append(score)
                scores[page["type"]].append(score)
    for kind, found in sorted(scores.items()):
        print(f"{kind:15}{len(found):5}{mean(found):7.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    pages = [page for page in labelled_pages(arguments.folder) if page["part"] != HELD_OUT]
    examples = examples_of(pages)
    if arguments.cross_validate:
        cross_validate(pages, examples)
    else:
        FILE.write_text(json.dumps(train(examples), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
