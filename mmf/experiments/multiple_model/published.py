"""The figures that Xu, Tan, Dalsgaard and Lindberg report on Aurora-2."""

TABLE_2 = {  # WER on Sets A, B and C, the average, and the percentage fewer errors than MTR
    "mtr": (12.18, 13.73, 16.22, 13.61, 0.0),
    "select": (8.15, 16.99, 13.56, 12.77, 6.2),
    "jac": (8.80, 13.47, 13.37, 11.58, 14.9),
    "zjac": (8.35, 13.01, 12.94, 11.12, 18.3),
    "interp": (8.11, 13.43, 12.57, 11.13, 18.2),
    "paper": (8.05, 11.41, 12.45, 10.28, 24.5),
}
TABLE_1_CORRECT = {"subway": 99.78, "babble": 98.88, "car": 95.52, "exhibition": 100.0}

# What the paper concludes from Table 2: the first method has a lower WER than the second, on that set.
CLAIMS = (
    ("Selection beats MTR in known noise", "select", "mtr", "A"),
    ("MTR beats selection in unknown noise", "mtr", "select", "B"),
    ("JAC improves selection in unknown noise", "jac", "select", "B"),
    ("Z-JAC beats JAC", "zjac", "jac", "ABC"),
    ("Interpolation improves selection in known noise", "interp", "select", "A"),
    ("Interpolation improves selection in unknown noise", "interp", "select", "B"),
    ("Both together beat Z-JAC alone", "paper", "zjac", "ABC"),
    ("Both together beat interpolation alone", "paper", "interp", "ABC"),
)
