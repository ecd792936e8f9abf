"""Audio, front ends, hidden Markov models and their search. Phones are only numbers here."""
