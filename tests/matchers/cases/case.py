"""For each matcher: values that match, that do not, that leave it undecided, and that are of the wrong kind."""

from collections import namedtuple

Case = namedtuple("Case", ["name", "matcher", "good", "bad", "undecided", "wrong"])


class Cases(list):
    def __call__(self, factory, *args, good, bad, undecided=(), wrong=(), **options):
        self.append(Case(factory.__name__, factory(*args, **options), good, bad, undecided, wrong))
