"""What the pronoun resolver knows about English words. All are lemmas, in lower case."""

from functools import cache
from importlib.resources import files


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Each pronoun's subject form.
PRONOUNS = {
    form: forms.split()[0]
    for forms in (
        "he him his himself",
        "she her hers herself",
        "it its itself",
        "they them their theirs themselves",
        "i me my mine myself",
        "we us our ours ourselves",
        "you your yours yourself yourselves",
    )
    for form in forms.split()
}

_MEN = _words("""
    boy boyfriend brother bull businessman cowboy dad daddy duke emperor father fireman fisherman
    gentleman granddad granddaddy grandfather grandpa grandson groom guy husband king knight lad
    lord mailman man mister monk mr mr. nephew pa papa policeman postman prince rooster salesman sir
    snowman son spokesman stepfather uncle waiter wizard""")
_WOMEN = _words("""
    actress aunt auntie ballerina bride businesswoman cowgirl daughter duchess girl girlfriend
    goddess granddaughter grandma grandmother granny hen lady ma madam maid mama mermaid miss mom
    momma mommy mother mrs mrs. ms ms. mum mummy nana niece nun princess queen sister spokeswoman
    stepmother waitress widow wife witch woman""")
GENDERS = dict.fromkeys(_MEN, "he") | dict.fromkeys(_WOMEN, "she")

PEOPLE = frozenset(GENDERS) | _words("""
    actor adult artist assistant astronaut author baby baker boss buddy bully captain cashier chef
    child classmate clerk clown coach colleague cook cousin customer dancer dentist director doctor
    driver engineer expert farmer firefighter folk friend grandchild grandparent guard guest
    guide helper hero hunter journalist judge keeper kid lawyer leader librarian magician manager
    mayor member minister musician neighbor neighbour nurse officer official owner pal parent
    partner passenger patient people person pilot pirate player president principal professor pupil
    reporter researcher sailor scientist shepherd sibling singer soldier stranger student teacher
    teenager thief tourist twin vet visitor worker writer zookeeper""")

# These may be "he", "she" or "it".
CREATURES = _words("""
    alien alligator angel animal ant bear beaver bee beetle bird bug bunny butterfly calf camel cat
    caterpillar chick chicken chipmunk cow crab creature crocodile crow cub deer dinosaur dog doggy
    dolphin donkey dragon duck duckling eagle elephant elf fairy fish fox frog ghost giant giraffe
    goat goldfish goose gorilla hamster hippo horse insect kangaroo kitten kitty ladybug lamb lion
    lizard monkey monster moose mouse octopus owl panda parrot penguin pet pig piggy pony pup puppy
    rabbit raccoon rat reindeer robot seal shark sheep skunk snail snake spider squirrel tiger toad
    troll turkey turtle walrus whale wolf worm zebra""")

GROUPS = _words("""
    audience band class club committee company couple crew crowd everybody everyone family gang
    government group pair people police staff team""")

TIMES = _words("""
    afternoon autumn day evening fall hour minute moment month morning night noon o'clock second
    spring summer time today tomorrow tonight week weekend while winter year yesterday
    monday tuesday wednesday thursday friday saturday sunday christmas halloween
    january february march july september october november december""")

# Nouns that name no thing to refer back to: "a lot of", "on the way".
EMPTY_NOUNS = TIMES | _words("""
    bit bunch end fact front fun home kind lot middle name one order plenty
    side sort top type way""")

SPEECH_VERBS = _words("""
    add agree announce answer ask beg call cheer complain continue cry exclaim explain giggle laugh
    mumble promise repeat reply respond say scream shout sigh sing smile suggest tell think warn
    whisper wonder yell""")

# Whatever does these is a character, even a pumpkin.
MENTAL_VERBS = (SPEECH_VERBS - {"say", "add", "continue", "suggest"}) | _words("""
    decide dream eat hate hear hope know learn like live love see want wish""")

# With these, "it" stands for nothing: "it rained", "it was late".
IMPERSONAL = TIMES | _words("""
    birthday cloudy dark early late rain rainy snow snowy sunny turn windy""")


@cache
def first_names() -> dict[str, str]:
    """ "he" or "she" for each first name that is mostly one or the other."""
    text = files(__package__).joinpath("first_names.txt").read_text(encoding="utf-8")
    _credit, men, women = text.split("\n\n")
    return dict.fromkeys(men.split(), "he") | dict.fromkeys(women.split(), "she")
