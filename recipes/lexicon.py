"""Packs CMUdict, trains the letter-to-sound model, and prints its errors on the held-out words."""

from rapidfuzz.distance import Levenshtein

from mmf.corpora import cmudict
from mmf.corpora.location import corpus_folder
from mmf.files import storage
from mmf.lexicon.entries import pack_entries
from mmf.lexicon.letter_to_sound import LETTERS, LetterToSound
from mmf.lexicon.lookup import FOLDER, KIND, VERSION
from mmf.training.letter_to_sound import train_letter_to_sound

STEPS = 2200


def main() -> None:
    entries = cmudict.entries(corpus_folder("cmudict"))
    spelt = [word for word in entries if set(word) <= set(LETTERS)]
    training = [(word, phones) for word in spelt if not cmudict.is_held_out(word) for phones in entries[word]]
    model = train_letter_to_sound(training, STEPS)
    storage.save(FOLDER, KIND, VERSION, storage.Contents(arrays=pack_entries(entries) | model))

    guesses = LetterToSound(model).guess([word for word in spelt if cmudict.is_held_out(word)])
    nearest = [
        min((Levenshtein.distance(right, guessed[0] if guessed else ()), len(right)) for right in entries[word])
        for word, guessed in guesses.items()
    ]
    errors, lengths = zip(*nearest, strict=True)
    missed = sum(set(guessed).isdisjoint(entries[word]) for word, guessed in guesses.items())
    print(f"{len(guesses)} held-out words, {sum(map(len, guesses.values())) / len(guesses):.2f} guesses a word")
    print(f"first guess: {sum(errors) / sum(lengths):.1%} phone errors, {1 - errors.count(0) / len(errors):.1%} wrong")
    print(f"no guess right: {missed / len(guesses):.1%}")


if __name__ == "__main__":
    main()
