"""The chapters of both code systems."""

from typing import NamedTuple


class Chapter(NamedTuple):
    """A chapter and its first and last category, both included."""

    number: int
    first: str
    last: str
    title: str


def _numbered(*rows: tuple[str, str, str]) -> tuple[Chapter, ...]:
    return tuple(Chapter(number, *row) for number, row in enumerate(rows, 1))


CHAPTERS = {
    "icd10cm": _numbered(
        ("A00", "B99", "Certain infectious and parasitic diseases"),
        ("C00", "D49", "Neoplasms"),
        ("D50", "D89", "Diseases of the blood and blood-forming organs and certain immune disorders"),
        ("E00", "E89", "Endocrine, nutritional and metabolic diseases"),
        ("F01", "F99", "Mental, behavioral and neurodevelopmental disorders"),
        ("G00", "G99", "Diseases of the nervous system"),
        ("H00", "H59", "Diseases of the eye and adnexa"),
        ("H60", "H95", "Diseases of the ear and mastoid process"),
        ("I00", "I99", "Diseases of the circulatory system"),
        ("J00", "J99", "Diseases of the respiratory system"),
        ("K00", "K95", "Diseases of the digestive system"),
        ("L00", "L99", "Diseases of the skin and subcutaneous tissue"),
        ("M00", "M99", "Diseases of the musculoskeletal system and connective tissue"),
        ("N00", "N99", "Diseases of the genitourinary system"),
        ("O00", "O9A", "Pregnancy, childbirth and the puerperium"),
        ("P00", "P96", "Certain conditions originating in the perinatal period"),
        ("Q00", "QA0", "Congenital malformations, deformations and chromosomal abnormalities"),
        ("R00", "R99", "Symptoms, signs and abnormal clinical and laboratory findings"),
        ("S00", "T88", "Injury, poisoning and certain other consequences of external causes"),
        ("V00", "Y99", "External causes of morbidity"),
        ("Z00", "Z99", "Factors influencing health status and contact with health services"),
        ("U00", "U85", "Codes for special purposes"),
    ),
    # ICD-9-CM does not number its two supplementary classifications; here they are 18 and 19.
    "icd9cm": _numbered(
        ("001", "139", "Infectious and parasitic diseases"),
        ("140", "239", "Neoplasms"),
        ("240", "279", "Endocrine, nutritional and metabolic diseases, and immunity disorders"),
        ("280", "289", "Diseases of the blood and blood-forming organs"),
        ("290", "319", "Mental disorders"),
        ("320", "389", "Diseases of the nervous system and sense organs"),
        ("390", "459", "Diseases of the circulatory system"),
        ("460", "519", "Diseases of the respiratory system"),
        ("520", "579", "Diseases of the digestive system"),
        ("580", "629", "Diseases of the genitourinary system"),
        ("630", "679", "Complications of pregnancy, childbirth, and the puerperium"),
        ("680", "709", "Diseases of the skin and subcutaneous tissue"),
        ("710", "739", "Diseases of the musculoskeletal system and connective tissue"),
        ("740", "759", "Congenital anomalies"),
        ("760", "779", "Certain conditions originating in the perinatal period"),
        ("780", "799", "Symptoms, signs, and ill-defined conditions"),
        ("800", "999", "Injury and poisoning"),
        ("V01", "V91", "Factors influencing health status and contact with health services"),
        ("E000", "E999", "External causes of injury and poisoning"),
    ),
}
