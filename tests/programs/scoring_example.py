import mmf
from mmf.scoring import compare, interval

references = {"a": "one two three", "b": "four five"}
system = mmf.score(references, {"a": "one two three", "b": "four nine"})  # two lists or two texts work too
baseline = mmf.score(references, {"a": "one three"})

print(system.wer, system.substitutions, baseline.missing, system.confusions())
print(list(system.utterances[1].alignment()))
print(system.by({"a": "ann", "b": "bob"})["bob"].wer)
print(interval(system), compare(system, baseline).p_value)
