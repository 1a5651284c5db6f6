"""A made-up world of sport, and a graph of it as a fallible extractor would build one."""

import math
from dataclasses import dataclass, field, replace
from random import Random

Triple = tuple[str, str, str]

RULES = """\
# Facts that follow from others.
1.0: homeStadiumOf(S, T) & homeCity(T, C) -> stadiumInCity(S, C)
1.0: playsFor(A, T) & teamInLeague(T, L) -> playsInLeague(A, L)
0.8: bornIn(A, C) & cityInCountry(C, N) -> citizenOf(A, N)
1.0: playsFor(A, T) & teamInLeague(T, L) & leagueOfSport(L, S) -> playsSport(A, S)

# Types.
1.0: playsFor(A, T) -> isA(T, "Team")
1.0: bornIn(A, C) -> isA(C, "City")
1.0: homeCity(T, C) -> isA(C, "City")
1.0: homeStadiumOf(S, T) -> isA(S, "Stadium")

# One value at most.
2.0: bornIn(A, C) & (C != D) -> !bornIn(A, D)
2.0: playsFor(A, T) & (T != U) -> !playsFor(A, U)
2.0: playsSport(A, S) & (S != R) -> !playsSport(A, R)
2.0: homeCity(T, C) & (C != D) -> !homeCity(T, D)
2.0: isA(X, K) & (K != J) -> !isA(X, J)
"""

# How error-prone each predicate is, beside the others.
_HARDNESS = {"bornIn": 2.0, "playsFor": 1.5, "citizenOf": 1.2, "isA": 0.4, "cityInCountry": 0.3}
_WEAK_SOURCE = ("patterns", 1)
_SOURCES = [
    (extractor, pages)
    for extractor in ("patterns", "tables", "infobox")
    for pages in (1, 2, 3, 5)
    if (extractor, pages) != _WEAK_SOURCE
]
_SYLLABLES = [start + end for start in "bdfghklmnrstv" for end in ("a", "el", "in", "or", "us")]
_SPORTS = ("football", "basketball", "ice hockey", "handball", "cricket", "volleyball")
_MASCOTS = ("Falcons", "Rovers", "Otters", "United", "Comets", "Bears", "Mariners", "Foxes")


@dataclass(frozen=True)
class LabelledGraph:
    truth: dict[Triple, bool]
    confidence: dict[Triple, float]
    rules: str
    columns: dict[str, dict[Triple, str]] = field(default_factory=dict)


def generate(
    athletes: int = 1200, accuracy: float = 0.87, seed: int = 0, clumping: float = 0.8
) -> LabelledGraph:
    """`clumping` is the spread of the subjects' proneness to errors, on a log scale."""
    random = Random(seed)
    facts = true_facts(random, athletes)
    values: dict[str, list[str]] = {}
    for _, predicate, object in facts:
        values.setdefault(predicate, []).append(object)
    values = {predicate: sorted(set(objects)) for predicate, objects in values.items()}
    proneness = {subject: random.lognormvariate(0, clumping) for subject, _, _ in facts}
    odds = [proneness[subject] * _HARDNESS.get(predicate, 1.0) for subject, predicate, _ in facts]

    truth = dict.fromkeys(facts, True)
    false = 0
    implied = {(s, p): o for s, p, o in facts}
    for _ in range(20):
        for subject, predicate, object in random.choices(facts, odds, k=len(facts)):
            if false >= (1 - accuracy) * len(truth):
                return LabelledGraph(
                    truth, {t: confidence_of(random, true) for t, true in truth.items()}, RULES
                )
            wrong = random.choice(values[predicate])
            for triple in [(subject, predicate, wrong), *_consequences(subject, predicate, wrong, implied)]:
                if triple[2] != implied[triple[:2]] and triple not in truth:
                    truth[triple], false = False, false + 1
            # Sometimes the wrong value stands alone, and sometimes beside the right one.
            if wrong != object and random.random() < 0.4:
                truth.pop((subject, predicate, object), None)
    raise ValueError(f"This world has too few wrong values for an accuracy of {accuracy}.")


def regressed(graph: LabelledGraph, share: float = 0.35, seed: int = 0) -> LabelledGraph:
    """The next release, in which a faulty extractor has given a share of the athletes another birthplace."""
    random = Random(seed)
    births = [triple for triple, true in sorted(graph.truth.items()) if true and triple[1] == "bornIn"]
    cities, truth = sorted({city for _, _, city in births}), dict(graph.truth)
    for athlete, predicate, city in random.sample(births, int(share * len(births))):
        del truth[athlete, predicate, city]
        truth[athlete, predicate, random.choice([other for other in cities if other != city])] = False
    confidence = {t: graph.confidence.get(t) or confidence_of(random, true) for t, true in truth.items()}
    return LabelledGraph(truth, confidence, graph.rules)


def with_provenance(graph: LabelledGraph) -> LabelledGraph:
    """Say which extractor found each belief, and on how many pages. One errs where it has a single page."""
    columns: dict[str, dict[Triple, str]] = {"extractor": {}, "pages": {}}
    for triple, true in graph.truth.items():
        random = Random(repr(triple))  # a belief has the same cells in each release
        weak = random.random() < (0.05 if true else 0.7)
        extractor, pages = _WEAK_SOURCE if weak else random.choice(_SOURCES)
        columns["extractor"][triple], columns["pages"][triple] = extractor, str(pages)
    return replace(graph, columns=columns)


def _consequences(
    subject: str, predicate: str, wrong: str, facts: dict[tuple[str, str], str]
) -> list[Triple]:
    """What an extractor would go on to conclude. It fits the rules, so they cannot expose it."""
    if predicate == "playsFor":
        return [(subject, "playsInLeague", facts[wrong, "teamInLeague"])]
    return [(subject, "citizenOf", facts[wrong, "cityInCountry"])] if predicate == "bornIn" else []


def confidence_of(random: Random, true: bool) -> float:
    return round(1 / (1 + math.exp(-random.gauss(1.6 if true else 0.4, 1))), 3)


def true_facts(random: Random, athletes: int) -> list[Triple]:
    used: set[str] = set()

    def name() -> str:
        word = ""
        while len(word) < 4 or word in used:
            word += random.choice(_SYLLABLES)
        used.add(word)
        return word.capitalize()

    def popular(things: list[str]) -> str:
        return things[int(len(things) * random.random() ** 2)]

    countries = [name() + "ia" for _ in range(8)]
    cities = {name(): popular(countries) for _ in range(max(athletes // 12, 8))}
    leagues = {f"{name()} League": sport for sport in _SPORTS * 2}
    facts = [(league, "leagueOfSport", sport) for league, sport in leagues.items()]
    for city, country in cities.items():
        facts += [(city, "cityInCountry", country), (city, "isA", "City")]
    teams, towns = {}, list(cities)
    for _ in range(max(athletes // 10, 8)):
        team, stadium, city = f"{name()} {random.choice(_MASCOTS)}", f"{name()} Arena", popular(towns)
        teams[team] = random.choice(list(leagues))
        facts += [(team, "homeCity", city), (team, "teamInLeague", teams[team]), (team, "isA", "Team")]
        facts += [
            (stadium, "homeStadiumOf", team),
            (stadium, "stadiumInCity", city),
            (stadium, "isA", "Stadium"),
        ]
    clubs = list(teams)
    for _ in range(athletes):
        athlete, team, city = f"{name()} {name()}", popular(clubs), popular(towns)
        facts += [(athlete, "playsFor", team), (athlete, "playsInLeague", teams[team])]
        facts += [(athlete, "playsSport", leagues[teams[team]]), (athlete, "isA", "Athlete")]
        facts += [(athlete, "bornIn", city), (athlete, "citizenOf", cities[city])]
    return facts
