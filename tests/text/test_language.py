import pytest

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.text.language import other_language, require_english

# Model-written.
FOREIGN = [
    "Der Hund lief in den Garten, weil er dort einen Knochen vergraben hatte.",
    "Marie a acheté du pain. Elle est rentrée chez elle avec son frère.",
    "Ana compró una manzana en el mercado y se la dio a su hermano.",
    "Il gatto dorme sul divano perché fuori piove e non vuole uscire.",
    "De jongen ging naar de winkel, maar hij had geen geld bij zich.",
    "O menino foi ao mercado com a sua mãe e não comprou nada.",
    "Ala ma kota, ale nie wie, gdzie on się teraz schował.",
    "Çocuk markete gitti ve bir elma aldı.",
    "Маша купила хлеб и пошла домой.",
    "小明去商店买了一个苹果。",
    "ذهب الولد إلى المدرسة صباحا",
    "राम बाजार गया और उसने आम खरीदे।",
]
ENGLISH = [
    "Go",
    "42",
    "Ada ran.",
    "x = α + β; sin x dx, log n, mod p, y = mx + c",
    "sudo apt install libssl-dev; ls -la /etc; du -sh; su root; ps aux",
    "Pt c/o dyspnea. Rx: amoxicillin 500 mg po tid, et al., per os, ad lib, de novo, in situ.",
    "Winners: Leonardo da Vinci, Vincent van Gogh, Juan de la Cruz, Ursula von der Leyen.",
    "Canis lupus familiaris, Felis catus, Mus musculus, Escherichia coli",
    "Menu: chili con carne, pico de gallo, café au lait, pie a la mode, pasta al dente.",
    "Иван Петров met 王小明 and محمد علي.",
    'What does "je ne sais pas ce que tu veux" mean?',
    "What does 不入虎穴焉得虎子 mean?",
    "DOGS DIE IN HOT CARS",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_another_language_is_noticed(text):
    assert other_language(text)


@pytest.mark.parametrize("text", ENGLISH)
def test_odd_english_passes(text):
    assert other_language(text) is None


def test_the_refusal_names_the_place_and_the_language():
    require_english(Example("Hund means dog.", "Which means dog?", FOREIGN[:2]))
    with pytest.raises(InputError, match=r"q7: the passage is not English .*German"):
        require_english(Example(FOREIGN[0], "Who ran?", ["a", "b"], id="q7"))
