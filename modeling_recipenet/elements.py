"""The elements and organic ions that formulas are made of, and what makes two of them alike.

Checkpoints depend on the order of `SYMBOLS` and on the values of `PROPERTIES`.
"""

import numpy as np

# Symbol, atomic mass, Pauling electronegativity, covalent radius in pm and melting point in K, all rounded.
# Up to californium: no recipe uses the heavier ones, and "No" is an answer.
_TABLE = """
H 1.008 2.2 31 14; He 4.003 3.0 28 1; Li 6.94 0.98 128 454; Be 9.012 1.57 96 1560; B 10.81 2.04 84 2349
C 12.01 2.55 76 3800; N 14.01 3.04 71 63; O 16.00 3.44 66 54; F 19.00 3.98 57 53; Ne 20.18 3.0 58 25
Na 22.99 0.93 166 371; Mg 24.31 1.31 141 923; Al 26.98 1.61 121 933; Si 28.09 1.9 111 1687; P 30.97 2.19 107 317
S 32.06 2.58 105 388; Cl 35.45 3.16 102 172; Ar 39.95 3.0 106 84; K 39.10 0.82 203 337; Ca 40.08 1.0 176 1115
Sc 44.96 1.36 170 1814; Ti 47.87 1.54 160 1941; V 50.94 1.63 153 2183; Cr 52.00 1.66 139 2180; Mn 54.94 1.55 139 1519
Fe 55.85 1.83 132 1811; Co 58.93 1.88 126 1768; Ni 58.69 1.91 124 1728; Cu 63.55 1.9 132 1358; Zn 65.38 1.65 122 693
Ga 69.72 1.81 122 303; Ge 72.63 2.01 120 1211; As 74.92 2.18 119 1090; Se 78.97 2.55 120 494; Br 79.90 2.96 120 266
Kr 83.80 3.0 116 116; Rb 85.47 0.82 220 312; Sr 87.62 0.95 195 1050; Y 88.91 1.22 190 1799; Zr 91.22 1.33 175 2128
Nb 92.91 1.6 164 2750; Mo 95.95 2.16 154 2896; Tc 98 1.9 147 2430; Ru 101.1 2.2 146 2607; Rh 102.9 2.28 142 2237
Pd 106.4 2.2 139 1828; Ag 107.9 1.93 145 1235; Cd 112.4 1.69 144 594; In 114.8 1.78 142 430; Sn 118.7 1.96 139 505
Sb 121.8 2.05 139 904; Te 127.6 2.1 138 723; I 126.9 2.66 139 387; Xe 131.3 2.6 140 161; Cs 132.9 0.79 244 302
Ba 137.3 0.89 215 1000; La 138.9 1.1 207 1193; Ce 140.1 1.12 204 1068; Pr 140.9 1.13 203 1208; Nd 144.2 1.14 201 1297
Pm 145 1.13 199 1315; Sm 150.4 1.17 198 1345; Eu 152.0 1.2 198 1099; Gd 157.3 1.2 196 1585; Tb 158.9 1.1 194 1629
Dy 162.5 1.22 192 1680; Ho 164.9 1.23 192 1734; Er 167.3 1.24 189 1802; Tm 168.9 1.25 190 1818; Yb 173.0 1.1 187 1097
Lu 175.0 1.27 187 1925; Hf 178.5 1.3 175 2506; Ta 180.9 1.5 170 3290; W 183.8 2.36 162 3695; Re 186.2 1.9 151 3459
Os 190.2 2.2 144 3306; Ir 192.2 2.2 141 2719; Pt 195.1 2.28 136 2041; Au 197.0 2.54 136 1337; Hg 200.6 2.0 132 234
Tl 204.4 1.62 145 577; Pb 207.2 2.33 146 601; Bi 209.0 2.02 148 545; Po 209 2.0 140 527; At 210 2.2 150 575
Rn 222 2.2 150 202; Fr 223 0.7 260 300; Ra 226 0.9 221 973; Ac 227 1.1 215 1323; Th 232.0 1.3 206 2023
Pa 231.0 1.5 200 1841; U 238.0 1.38 196 1405; Np 237 1.36 190 912; Pu 244 1.28 187 913; Am 243 1.3 180 1449
Cm 247 1.3 169 1613; Bk 247 1.3 168 1259; Cf 251 1.3 168 1173
"""
_ROWS = {
    symbol: list(map(float, rest)) for symbol, *rest in map(str.split, _TABLE.strip().replace("\n", ";").split(";"))
}
ELEMENTS = tuple(_ROWS)
MASSES = {symbol: row[0] for symbol, row in _ROWS.items()}
# The ammonium ions of perovskites take caesium's place, so they count as ever larger caesium. Their sizes are rough.
_ION_RADII = {"MA": 270, "FA": 290, "DMA": 300, "EA": 300, "GA": 305, "EDA": 320, "PA": 320, "BA": 340, "PEA": 360}
IONS = tuple(_ION_RADII)
SYMBOLS = (*ELEMENTS, *IONS)

_FAMILIES = {
    "alkali metals": "Li Na K Rb Cs Fr",
    "alkaline earths": "Be Mg Ca Sr Ba Ra",
    "rare earths": "Sc Y La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu",
    "actinides": "Ac Th Pa U Np Pu Am Cm Bk Cf",
    "titanium group": "Ti Zr Hf",
    "vanadium group": "V Nb Ta",
    "chromium group": "Cr Mo W",
    "manganese to nickel": "Mn Fe Co Ni",
    "platinum metals": "Tc Ru Rh Pd Re Os Ir Pt",
    "copper and zinc groups": "Cu Ag Au Zn Cd Hg",
    "boron group": "B Al Ga In Tl",
    "carbon group": "C Si Ge Sn Pb",
    "pnictogens": "N P As Sb Bi",
    "chalcogens": "S Se Te Po",
    "halogens": "F Cl Br I At",
    "noble gases": "He Ne Ar Kr Xe Rn",
    "organic ions": " ".join(IONS),
}
FAMILIES = {name: members.split() for name, members in _FAMILIES.items()}


def _traits() -> dict[str, list[float]]:
    rows = [*_ROWS.values(), *([*_ROWS["Cs"][:2], radius, _ROWS["Cs"][3]] for radius in _ION_RADII.values())]
    standard = ((rows - np.mean(rows, axis=0)) / np.std(rows, axis=0)).round(2)
    return dict(zip(("mass", "electronegativity", "radius", "melting point"), standard.T.tolist(), strict=True))


TRAITS = _traits()  # for each of `SYMBOLS`, in deviations from the mean
PROPERTIES = np.array([*TRAITS.values(), *(np.isin(SYMBOLS, members) for members in FAMILIES.values())]).T
