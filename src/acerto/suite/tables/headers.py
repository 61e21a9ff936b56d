"""What a column's header says that it holds, in English or Spanish."""

import re

from acerto.model.equality import ascii_lower

# Without accents, and without the small words of `_FILLER`.
_HEADERS = {
    "message": (
        "input, message, messages, question, customer message, customer question, user message, what customer writes, "
        "message customer, mensaje, mensajes, pregunta, entrada, consulta, mensaje cliente, mensajes cliente, "
        "mensaje usuario, pregunta cliente, pregunta usuario, consulta cliente, escribe cliente, dice cliente"
    ),
    "should_happen": (
        "what should happen, should happen, means, expected behaviour, expected behavior, debe pasar, deberia pasar, "
        "debe ocurrir, debe hacer, criterio, comportamiento esperado"
    ),
    "must_run": "must run, calls, debe ejecutar, debe usar",
    "must_not_run": "must not run, never calls, no debe ejecutar, no debe usar",
    "expected": (
        "expected, answer, expected answer, expected reply, expected response, expected output, expected result, "
        "esperado, esperada, respuesta, respuesta esperada, respuesta correcta, resultado esperado, salida esperada"
    ),
    "name": "name, test, case, id, test name, nombre, prueba, caso, nombre prueba, nombre caso, caso prueba",
    "critical": "critical, critica, critico, es critica, es critico",
    "active": "active, activa, activo, activada, activado",
}
_MEANINGS = {header: meaning for meaning, headers in _HEADERS.items() for header in headers.split(", ")}
_FILLER = {"the", "s", "from", "of", "el", "la", "lo", "que", "de", "del"}


def meaning_of(header: str) -> str | None:
    words = re.findall(r"[a-z]+|\d+", ascii_lower(header[:200].replace("’", " ")))
    # "Mensaje 2" is a later turn.
    turn = len(words) > 1 and words[-1].isdigit() and len(words[-1]) == 1
    meaning = _MEANINGS.get(" ".join(word for word in words[: -1 if turn else None] if word not in _FILLER))
    return None if turn and meaning != "message" else meaning
