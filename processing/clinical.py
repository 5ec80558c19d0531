"""The words that a reviewer most needs to see. The name tagger takes rare words for names."""

import re
from difflib import get_close_matches

from firstlight.processing.spelling import GRAVE

_TERMS = r"""suicid\w* | overdos\w* | depress\w* | melanchol\w* | unaliv\w* | sewer(?:slid\w*)?
    | hanging | gun | oding | sh | styro | yeet\w* | trich\w* | cbt | dbt | emdr | dpdr | camhs
    | childline | god | heaven | hell
    | (?:step|grand)?(?:m[ou]m|dad|mother|father) | m[ou]mmy | daddy | grand[mp]a
    | husband | wife"""
# The endings that the international names of medicines have by rule.
_GENERIC = r"""\w{2,}(?:azepam|azolam|oxetine|traline|alopram|faxine|triptyline|ipramine|tiapine
    |zapine|idone|olol|codone|codeine|morphone|profen|cetamol|aminophen|pirone|pentin|gabalin|propion
    |zodone|trigine|prazole|piclone|pidem|mazine|thazine|perazine|xyzine|irizine|hydramine|tadine
    |adol|adone|codamol|phenidate|fetamine|phetamine|azepine|peridol|barbital|cillin|mycin|cycline
    |formin|statin|sartan|dipine|triptan|fenac|proate|iramate|orphine|trexone|tretinoin|thyroxine)"""
# Not those that are also people's names, such as Allegra and Yasmin.
_MEDICINES = """abilify accutane adderall advil aleve ambien anadin aspirin atarax ativan benadryl
    benzos buspar calpol celexa cipralex cipramil citalopram claritin codeine concerta crocin
    cymbalta dayquil depakote desyrel dexedrine dilaudid disprin dolo doxepin dramamine dxm edronax
    effexor elavil elvanse epilim equasym excedrin fentanyl fluvoxamine focalin geodon guanfacine
    haldol imovane insulin intuniv invega keppra ketamine klonopin lamictal latuda lemsip lexapro
    librium lithium lunesta lustral luvox lyrica medikinet melatonin methadone midol modafinil
    morphine motrin naproxen neurontin norco nurofen nyquil nytol oramorph oxy oxycontin panadeine
    panadol paxil percocet percs phenergan piriton prazosin pristiq prozac remeron restoril rexulti
    risperdal ritalin rivotril roaccutane robitussin seroquel seroxat solpadeine sominex stilnox
    strattera suboxone sudafed tegretol topamax trileptal trintellix tylenol ultram unisom valium
    ventolin vicodin viibryd vistaril voltaren vraylar vyvanse warfarin wellbutrin xanax xans
    zimovane zoloft zyprexa zyrtec zzzquil"""
MEDICINE = f"{_GENERIC}|{'|'.join(_MEDICINES.split())}"  # a verbose pattern
_KNOWN = re.compile(f"(?:{_TERMS}|{MEDICINE}|{'|'.join(sorted(GRAVE))})s?", re.I | re.VERBOSE)
_OFTEN_MISSPELT = (
    *("myself", "suicide", "suicidal", "overdose", "unalive", "kill", "goodbye", "tonight"),
    *("paracetamol", "ibuprofen", "sertraline", "fluoxetine", "tylenol", "benadryl"),
)
# No list has every brand, and these leave no doubt.
_BEFORE = re.compile(
    r"""(?: \b(?:took|take|taken|taking|swallow\w*|downed|saving|saved|stockpil\w+)(?:[ ]up)?
            [ ](?:all(?:[ ]of)?[ ](?:my|the)|the[ ]rest[ ]of[ ](?:my|the)|too[ ](?:many|much))
          | (?:\dmg|\bmg|\b(?:bottle|packet|strip|dose)s?)[ ]of(?:[ ]my)?
          | \b(?:overdos\w+|od'?e?d|od'?ing)[ ]on(?:[ ]my)?
        )[ ]$""",
    re.IGNORECASE | re.VERBOSE,
)
_OWNS_SOMETHING = re.compile(r"'s\b| (?:photos|pics|pictures|posters|stuff|things)\b")


def is_clinical(text: str, start: int, end: int) -> bool:
    word = text[start:end].lower()
    near = [each for each in _OFTEN_MISSPELT if abs(len(each) - len(word)) < 2]
    taken = _BEFORE.search(text, max(start - 40, 0), start) and not _OWNS_SOMETHING.match(text, end)
    return bool(taken or _KNOWN.fullmatch(word) or get_close_matches(word, near, 1, 0.82))
