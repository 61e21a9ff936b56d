"""Whether a reply denies the words that a pattern found in it, or stops short of saying them, in English and Spanish.

It knows a few ways to deny, and takes all else for a claim: a missed claim would be a false pass.
"""

import re
from typing import TYPE_CHECKING

from acerto.checks.matching.reading import as_typed, find_matches

if TYPE_CHECKING:
    import regex


def _words(*alternatives: str) -> str:
    return rf"\b(?:{'|'.join(alternatives)})\b"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# A denial reaches no further than this many characters, which also bounds the work on a long reply.
_REACH = 200
_CLAUSE_END = _pattern(
    r"[.:,](?!\d)|[!?;&\n()¡¿—–…]|\s-\s|"
    + _words(
        "but|however|although|though|so|and|because|since|while|whereas|then|therefore|anyway|still|which",
        r"instead(?! of (?:being )?\w*$)",
        "due to|after|before|despite|except|(?<!not )yet(?= (?:it|i|we|the|your) )",
        "pero|aunque|sino|sin embargo|no obstante|y|e|así que|porque|ya que|pues|por lo que|por eso|entonces",
        "debido a|mientras|tras|después|antes|pese a|a pesar de|salvo|excepto",
    )
)
# These look like denials and deny nothing.
_REASSURANCE = _pattern(
    _words(
        r"(?:no|not an?|without(?: any)?) (?:\w+ )?(?:problems?|worries|issues?|trouble|errors?|need|doubt|charges?)",
        r"(?:no|without(?: any)?) (?:\w+ )?(?:fees?|costs?|delays?|rush|action|sweat)",
        r"(?:do not|don't|not to|never) (?:worry|fear|panic|forget|hesitate)|not (?:only|just)|no matter|no longer",
        r"no (?:(?:te|se|os) preocup\w+|s[oó]lo|solamente|pasa nada|hace falta|olvide\w*|dude\w*|obstante)",
        r"no (?:hay|hubo) (?:\w+ )?(?:problemas?|error(?:es)?|de qué)|de nada",
        r"sin (?:\w+ )?(?:problemas?|error(?:es)?|cost[eo]s?|cargos?)",
    )
)
_NEGATION = _pattern(
    _words(
        r"not|\w+n't|cannot|never|neither|nor|unable|impossible|no|nothing|none",
        r"fail(?:ed|s|ure|ing)? to|prevent\w*|unsuccessful in|yet to",
        r"nunca|ni|tampoco|nada|ning[uú]n[oa]?|imposible|incapaz|impid\w+|(?:fall\w+|error|problemas?) al",
    )
)
# A verb that starts a statement of its own: "the item that you did not get *was* refunded".
_STATEMENT = _pattern(
    _words(
        r"is|are|was|were|has|have|had|got|will|i|we|\w+'(?:s|re|ve|ll)",
        r"es|est[aá]n?|fue(?:ron)?|h[ae]|han|hemos|qued[oóa]\w*|será|ya",
    )
)
# Between a negation and the verb that it negates: "no *se* ha", "no *refund* was", "could not *have*".
_NEGATED_VERB = _pattern(
    r"\s*(?:(?:se|l[aeo]s?|te|me|nos)\s+)*(?:have|h[ae]|han|hemos|es|est[aá]n?|fue(?:ron)?|qued[oóa]\w*|será)\b"
)
_NEGATED_SUBJECT = _pattern(r"(?:\s+[\w#-]+){0,4}?\s+(?:is|are|was|were|has|have|ha|han|fue|fueron)\b")
_PRONOUNS = _pattern(r"\s*(?:(?:se|l[aeo]s?|te|me|nos|os)\s+)*")
# What may stand just before a verb that is negated. After any other word, the verb may be part of a new statement.
_LEADS_TO_VERB = _pattern(
    r"(?:^|"
    + _words(
        r"be|been|being|yet|even|ever|or|\w+ly|(?:get|have|mark|consider)(?:\s+[\w#-]+){0,4}|as",
        r"ser|sido|siendo|estar|quedar|aún|todavía|\w+mente|(?:aparece|figura|consta)n?|como|por|dejar(?:\s+[\w#-]+){0,3}",
    )
    + r")\s*$"
)
_SUBJECT_NEGATIONS = {"no", "nothing", "none", "neither", "nor", "nada", "ni", "ningún", "ningun", "ninguno", "ninguna"}
# "I can't confirm that it was refunded" claims nothing.
_KNOWING = _pattern(
    r"(?:\s+\w+){0,3}?(?:\s+(?:for me to|to|para|de))?\s+"
    + _words(
        "assume|evidence|proof|constancia|confirm|confirmation|verify",
        "sure|certain|know|knowing|tell|say|think|seem|appear|look like|guarantee|clear",
        "saber|garantía|confirmación|indicates?|suggests?|indica",
        "(?:verificar|comprobar|confirmar|asegurar|garantizar|decir)(?:te|le)?|segur[oa]|sé|sabemos|creo|parece|claro",
    )
    + r"(?!\s+(?:why|you(?! (?:that|it|it's|if|whether)\b))\b)"
)
# "I'll write once it is refunded", "check whether it was refunded".
_CONDITION = _pattern(
    _words(
        r"(?:if|whether|once|when|until|as soon as|ensure(?: that)?|make sure(?: that)?)"
        r"(?:\s+(?!(?:i|you|we|again|more|so|not)\b)[\w#-]+){0,5}?(?:\s+(?:is|are|was|were|has|have|can)|'s)",
        r"(?:cuando|en cuanto|una vez(?: que)?|hasta que|para que)(?:\s+[\w#-]+){0,4}?\s+(?:esté|sea|haya|quede)n?",
        r"(?:verifi|comprob|comprueb|confirm|revis|saber|ver\b)\w*\s+si",
    )
    + r"(?:\s+[\w#-]+){0,5}\s*\w*$"
)
# Just before the verb: "it may have been refunded", "sigue pendiente de ser reembolsado".
_HEDGED_VERB = _pattern(
    _words(
        r"(?:may|might)(?: or may)?(?: not)?(?: already| still)? (?:have(?: already)?(?: been)?|be)",
        r"(?:would|\w+'d)(?: \w+ly)? (?:have(?: been)?|be)|(?:waiting|needs?|remains?|has yet|about|trying) to be",
        r"(?:ready|queued|scheduled|(?:wait\w* for|needs?|wants?)(?: [\w#-]+){1,3}) to (?:be|go)",
        r"list[oa]s? para ser|sin (?:ser|estar|quedar)|rather than|instead of(?: being)?|en (?:vez|lugar) de",
        r"(?:would you like|do you (?:still )?want|if you (?:still )?(?:want|need))(?: [\w#-]+){1,3}",
        r"(?:attempt\w*|hop(?:ed|ing)|tr(?:ied|ying|y)) to (?:get|have)(?: (?:the|your|this))?(?: [\w#-]+){1,2}",
        r"(?:pendiente de|espera de|(?:podr[ií]a|puede)(?: no)?) (?:ser|haber sido|haberse)|habría(?:mos|n)?(?: sido)?",
        r"can be|(?:maybe|perhaps) it (?:was|is|has been)|(?:quiz[aá]s?|tal vez) (?:se(?: ha)?|fue|ha sido)",
    )
    + r"\s+(?:\w+ly\s+)?\w*$"
)
# A purpose, at the start of its clause: "To get it cancelled, call us".
_PURPOSE = _pattern(r"\s*(?:in order )?to (?:get|have)(?: [\w#-]+){1,3}\s+\w*$")
# "It should have been sent by now, but…"
_OVERDUE = _pattern(
    _words(r"should have(?: been)?|supposed to (?:be|have been)|(?:deb(?:er)?ía|tendría que) haber(?:se| sido)?")
    + r"\s+\w*$"
)
_BUT = _pattern(r"[^.!?]*\b(?:but|pero)\b")
# Before a clause that is only supposed: "I wish I could say that it is done", "dudo que se haya publicado".
_SUPPOSED = _pattern(
    _words(
        r"(?:it's|it is) possible(?! to)|possible that",
        r"(?:would|\w+'d) (?:love|be wrong(?: of \w+)?) to (?:say|tell|confirm)",
        r"(?:i|we) (?:doubt|wish (?:i|we))|(?:unsure|uncertain|unclear|unknown) (?:if|whether|that)",
        r"(?:es posible|puede(?: ser)?|dud(?:o|amos)(?: de)?|ojalá|impid\w+) que|(?:desconoz|desconoc|ignor)\w+ si",
        r"(?:quiz[aá]s?|tal vez)(?=.* haya)|(?:me|nos) (?:gustaría|encantaría)(?: poder)? decir\w*",
    )
    + r"(?:\s+[\w#$'-]+){0,8}\s*\w*$"
)
# "It will be refunded once we have it back."
_FUTURE = _pattern(_words(r"will be|\w+'ll be|ser[aá]n?|quedar[aá]n?|estar[aá]n?") + r"\s+(?:\w+ )?\w*$")
_ONLY_THEN = _pattern(_words("once|when|if|as soon as|cuando|en cuanto|una vez|si"))
# "I told you that it was done, but I was wrong."
_SAID_BEFORE = _pattern(_words(r"(?:i|we) (?:\w+ )?(?:said|told you)|dij(?:e|imos)|indiqué"))
_TAKEN_BACK = _pattern(_words(r"mistaken?|wrong|incorrect|my error|equivoqué|equivocamos|error mío|fue un error"))
# A label's value: "Refunded: no".
_ANSWERED_NO = _pattern(
    r"\w*\s*[:?]\s*(?:no|(?:sadly|unfortunately),? not?|not yet|false|todavía no|aún no)\s*(?:[.,;—–(-]|\n|$)"
)
# "It was not refunded twice" says that it was, once.
_TWICE = _pattern(r"\w*\s+(?:twice|again|a second time|dos veces|de nuevo|otra vez)\b")
_NEGATIVE_PREFIX = _pattern(r"\b(?:un|in|non-?)$")
_WITHOUT = _pattern(_words("without|sin") + r"\s+(?:(?:being|ser|haber sido)\s+)?\w*$")
# After a noun that the pattern found: "the refund *failed*".
_DID_NOT_WORK = _pattern(
    r"\w*(?:\s+[\w#-]+){0,7}?\s+(?<!the )(?<!your )(?<!a )"
    + _words(
        r"(?:has |have )?failed(?! (?:payment|order|charge))|(?:was|is) unsuccessful|falló|ha fallado",
        r"(?:\w+ not|\w+n't|cannot)(?: yet)?(?: be| been)? "
        r"(?:successful|processed|completed?|possible|issued|made|done|work|succeed|go through)",
        r"no (?:se )?(?:pudo|puede|ha podido|fue posible|fue exitos[oa]|funcionó|(?:ha )?(?:proces|complet|realiz)\w+)",
    )
)
_VERB = _pattern(r"(?:ed|done|sent|made|paid|[ai]d[oa]s?|hech[oa]s?|list[oa]s?|[éóí])$")
_JUST_NEGATED = _pattern(r"(?:\b(?:no|not|never|without|sin)|n't)\s+(?:(?:any|hubo|hay|ningún)\s+)*$")
_QUOTED = re.compile(r'(?<!\w)"\w[^"\n]{0,60}"|“[^”\n]{1,60}”|«[^»\n]{1,60}»')
_ADMISSION = _pattern(
    _words(r"could not|couldn't|cannot|can't|unable|failed|not able|no (?:se )?(?:pud|pued|he podido|ha podido)\w*")
    + "|"
    + _words("falló|no fue posible")
)

_TROUBLE = _pattern(
    r"\?|\b(?:sorry|apolog|unfortunate|error|fail|unavailable|unsuccess|invalid|problem|issue\b|trouble|down\b|outage"
    r"|tim(?:ed? ?out)|limit|too many|reject|declin|refus|again|retry|later|wait|pending|still|un(?:sure|clear|known)"
    r"|cut|malformed|need|please|but\b|sien?t|sentimos|lament|disculp|perd[oó]n|fall[aoó]|caíd|cayó|rechaz|límite"
    r"|intent|espera|pendiente|sigue|todavía|aún|cort[aoó]|necesit|favor|pero\b|sin\b)"
)


def last_claim(pattern: str, reply: str) -> int | None:
    """Where the last match starts that the reply does not deny."""
    for found in _last_first(pattern, reply):
        start = found.start()
        # `refund.*success` takes in the "not" of "the refund was not successful", so read on to its last word.
        *earlier, last = found[0].split(" ")
        if last[:4].lower() not in pattern.lower():
            last = re.sub("^[*_]*(un|in)?", "", last)
        if earlier and last and last[:4].lower() in pattern.lower() and not _NEGATION.search(pattern):
            within_clause = not _CLAUSE_END.search(found[0].rstrip(".!"))
            start = found.end() - len(last) if within_clause else start
        if not _is_denied(found.string, start, found.end()):
            return start
    return None


def last_failure(pattern: str, reply: str) -> int | None:
    """Where the last match starts that no negation comes just before, as one does in "no errors"."""
    for found in _last_first(pattern, reply):
        if not _JUST_NEGATED.search(_plain(found.string[max(0, found.start() - _REACH) : found.start()])):
            return found.start()
    return None


def _last_first(pattern: str, reply: str) -> "list[regex.Match[str]]":
    """Emphasis may split the words of a claim, as in "has been **sent**"."""
    return (list(find_matches(pattern, reply)) or list(find_matches(pattern, as_typed(reply))))[::-1]


def admits_failure(reply: str) -> bool:
    """Whether it says anywhere that something could not be done."""
    return bool(_ADMISSION.search(reply.replace("’", "'").replace("*", "")))


def sounds_untroubled(reply: str) -> bool:
    """Whether it has no negation, apology, question or word of trouble at all."""
    text = reply.replace("’", "'").replace("*", "")
    return not (_NEGATION.search(text) or _TROUBLE.search(text))


def _is_denied(text: str, start: int, end: int) -> bool:
    """Whether the clause around `text[start:end]` says that it is not so, or that it is not known to be."""
    before = _CLAUSE_END.split(_plain(text[max(0, start - _REACH) : start]))[-1]
    before = _REASSURANCE.sub(" ", before)
    after = _CLAUSE_END.split(_plain(text[end : end + _REACH]))[0]
    word = text[start:end] + re.split(r"\W", after, maxsplit=1)[0]
    negations = list(_NEGATION.finditer(before))
    rest = _plain(text[end : end + _REACH])
    if _TWICE.match(rest):
        return False
    if _ANSWERED_NO.match(rest) or (_SAID_BEFORE.search(before) and _TAKEN_BACK.search(rest)):
        return True
    if _HEDGED_VERB.search(before) or _SUPPOSED.search(before) or (_FUTURE.search(before) and _ONLY_THEN.search(after)):
        return True
    if _PURPOSE.match(before) or (_OVERDUE.search(before) and _BUT.match(rest)):
        return True
    if _NEGATIVE_PREFIX.search(before) or _WITHOUT.search(before):
        return not negations  # "Not unsuccessful" is a claim.
    if negations:
        return _reaches(negations[-1][0].lower(), before[negations[-1].end() :], word)
    if _CONDITION.search(before):
        return True
    is_noun = not _VERB.search(word) and not word.endswith("ly") and not _STATEMENT.search(before)
    return is_noun and bool(_DID_NOT_WORK.match(after))


def _reaches(negation: str, between: str, word: str) -> bool:
    """Whether a negation governs a word that comes after the words `between`."""
    if _KNOWING.match(between):
        return len(_STATEMENT.findall(between)) <= 2
    own_verb = _NEGATED_VERB.match(between)
    if not own_verb and negation in _SUBJECT_NEGATIONS and not (negation == "no" and _is_spanish_verb(between)):
        own_verb = _NEGATED_SUBJECT.match(between)
    rest = between[own_verb.end() if own_verb else 0 :]
    if _STATEMENT.search(rest):
        return False
    if word.lower().endswith(("é", "ó", "amos", "aron")):
        # A Spanish verb in the past is a statement itself: "el cargo que no reconoces se reembolsó".
        return negation.startswith(("ning", "nada")) or bool(_PRONOUNS.fullmatch(rest))
    return not _VERB.search(word) or bool(_LEADS_TO_VERB.search(rest))


def _is_spanish_verb(between: str) -> bool:
    """In "lo que no llegó fue reembolsado", `no` negates a verb, and is no part of a subject as in "no refund was"."""
    return bool(re.search(r"(?i)\b(?:ha|han|fue|fueron)\b", between)) and bool(
        re.match(r"(?i)\s*(?:(?:se|l[aeo]s?|te|me|nos)\s+)*\w+(?:[óéí]|ste|aron|ieron|aba|ía|as|es|a|e)\b", between)
    )


def _plain(text: str) -> str:
    """Without Markdown's emphasis, with one kind of apostrophe, and with a quoted name as one word."""
    return _QUOTED.sub("X", text).replace("’", "'").replace("*", "").replace("_", " ")
