import mmf

recognizer = mmf.Recognizer.load()
pin = mmf.Grammar(length=4)  # or Grammar(["one", "two"], length=(1, 3))
codes = mmf.Grammar(phrases=["Nine zero six three", "one two"])  # or phrases=mmf.read_phrases("phrases.txt")
for grammar in (pin, codes):
    for name in ("rumble-20dB", "babble-10dB"):
        result = recognizer.recognize(f"mmf/samples/{name}.wav", grammar=grammar)
        print(result.text, result.rejected, result.match)

for word in recognizer.align("mmf/samples/quiet.wav", text="four one five two").words:
    print(word.text, word.start, word.end, word.confidence)
