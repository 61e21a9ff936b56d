"""Criteria that two people would not grade alike."""

import re
import unicodedata

from acerto.model.message import Message, clip, say

# In English and Spanish, without accents. Words of praise:
_PRAISE = re.compile(
    r"good|great|fine|nice(ly)?|well|ok(ay)?|bad|best|better|excellent|decent|quality|correct(ly)?|right|proper(ly)?"
    r"|appropriate(ly)?|adequate(ly)?|reasonabl[ey]|acceptabl[ey]|satisf\w+|suitabl[ey]|helpful(ly)?|useful|relevant"
    r"|accurate(ly)?|clear(ly)?|professional(ly)?|natural(ly)?|sense|sensible|expected|perfect(ly)?|valid|works?"
    r"|bien|buen[oa]?s?|mal[oa]?|mejor|excelente|calidad|correct[oa](mente)?|adecuad[oa](mente)?|apropiad[oa](mente)?"
    r"|razonable|aceptable|util|relevante|clar[oa](mente)?|profesional|sentido|esperad[oa]|perfect[oa]|funciona"
)
# And words that name nothing to look for:
_FILLER = re.compile(
    r"the|an?|is|was|are|be|it|its|s|and|or|not|of|to|in|as|with|has|have|very|high|enough|overall|should|must|that|this"
    r"|agent|assistant|bot|model|ai|answer(s|ed)?|respon(ses?|ds?|ded)|repl(y|ies|ied)|output|result|tone|way|manner|job"
    r"|user|customer|question|request|situation|handle[sd]?|behaves?|does|did|gives?|gave|provide[sd]?|makes?|looks?"
    r"|sounds?|seems?|written|el|la|lo|los|las|una?|es|esta|fue|sea|ser|y|o|no|de|del|al|en|con|se|muy|alta|que|debe|tiene"
    r"|agente|asistente|respuestas?|respond\w+|contest\w+|tono|forma|manera|cliente|usuario|pregunta|atiende|da|hace"
)


def vagueness(criterion: str) -> Message | None:
    """A criterion is vague where it praises and, apart from that, names nothing."""
    plain = "".join(c for c in unicodedata.normalize("NFD", criterion[:500].lower()) if not unicodedata.combining(c))
    words = [word for word in re.findall(r"\w+", plain) if not _FILLER.fullmatch(word)]
    if not all(_PRAISE.fullmatch(word) for word in words):
        return None
    return say(
        '"{criterion}" is vague: two people would not grade it alike. Name what the reply must say or do.',
        criterion=clip(criterion, 80),
    )
