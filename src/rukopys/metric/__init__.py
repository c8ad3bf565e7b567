"""The competition's score, its confidence intervals, and reports."""
