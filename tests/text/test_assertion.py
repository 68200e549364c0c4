"""Each case marks its mentions as [words|assertion]; with no assertion, the mention is present."""

import re

import numpy as np
import pytest

from spacy_icdchap.text.mentions import ASSERTIONS, assess
from spacy_icdchap.text.reading import Reading, Section
from spacy_icdchap.text.sentences import Breaks
from spacy_icdchap.text.tokens import Tokens

MARK = re.compile(r"\[([^|\]]+)\|?(\w*)\]")
CASES = r"""
There was no [fever|negated].
EXTREMITIES: No [clubbing|negated], [cyanosis|negated] or [edema|negated].
Constitutional: Denies [fever|negated], [chills|negated], or [weight loss|negated].
Abdomen:no [ascites|negated].
Chest film: negative for [pneumothorax|negated].
[Anemia|negated]: none
[Diabetes|negated]: no\n[Hypertension]: yes
[asthma|negated]: denies\n[gout]: on allopurinol
[Seizures|negated] - none.
[Hypertension]: no changes were made.
[Pneumonia]: no [effusion|negated] on the film.
[Pneumonia]: blood cultures negative.
Treated for [pneumonia] and blood cultures were negative.
[DVT|negated] ultrasound was negative.
[HIV|negated] and [syphilis|negated] were negative.
The [chest pain] workup was negative for [ischemia|negated].
No [pneumonia|negated], but she did have [cystitis].
No [fracture|negated] except for a [rib contusion].
No [cough|negated], [cellulitis] improving on cefazolin.
No [fever|negated], diagnosed with [bronchitis].
No [effusion|negated] was seen and the [pneumonia] cleared.
No antibiotics were given for [bronchitis].
He did not need surgery for his [diverticulitis].
She did not meet criteria for [sepsis|negated].
She did not present with [fever|negated].
The picture is not consistent with [pancreatitis|negated].
There was nothing to suggest [meningitis|negated].
She has never been diagnosed with [asthma|negated].
No history of [stroke|negated] or [seizure|negated].
No new [infarct|negated].
No cause of the [anemia] was found.
No change in her [neuropathy].
Not only [asthma] but also [eczema].
[Sepsis] without [shock|negated], [hypertension], [gout].
[Cirrhosis] without [ascites|negated], [diabetes].
He was without [fever|negated], [chills|negated] or [cough|negated].
[Hypertension], no [diabetes|negated], [hyperlipidemia].
No [fever|negated], no [chills|negated], [nausea|negated], [vomiting|negated].
[Asthma] (never intubated) and [gout].
No [fever|negated] (highest 37.2) or [cough|negated].
[Pressure ulcer], not present on admission.
Gram negative [sepsis].
It was [bronchitis] rather than [pneumonia|negated].
Neither [asthma|negated] nor [COPD|negated].
(-) [fever|negated] (+) [cough]
No evidence of:\n- [pneumonia|negated]\n- [effusion|negated]\n\n[Gout] flared.
Ruled out:\n1. [Stroke|negated]\n2. [Seizure|negated]\n[Syncope] was vasovagal.
He was ruled out for [MI|negated].
He came with [chest pain] and was ruled out for [MI|negated].
[MI|negated] was ruled out.
[MI|negated] ruled out by serial enzymes.
We ruled out [appendicitis|negated].
[Sepsis|negated], ruled out
[Sepsis|negated] (ruled out)
[Chest pain], [MI|negated] ruled out.
[Chest pain] - [ACS|negated] ruled out.
[Chest pain] ([MI|negated] ruled out)
[Syncope]: [stroke|negated] was excluded.
Admitted with [chest pain] and [MI|negated] was ruled out.
[MI|negated], [PE|negated] and [dissection|negated] were all ruled out.
Admitted with [dyspnea], and [MI|negated] and [PE|negated] were ruled out.
There was concern for [endocarditis|negated], which was later ruled out.
[Meningitis|negated] was suspected but this was excluded.
[PE|negated] was felt to be unlikely.
[Pneumonia], less likely [PE|negated].
He ruled in for [NSTEMI].
r/o [appendicitis|uncertain]
[Abdominal pain], rule out [cholecystitis|uncertain].
Admitted to rule out [stroke|hypothetical].
[Osteomyelitis|uncertain] could not be ruled out.
[Abscess|uncertain] cannot be entirely excluded.
[Lymphoma|uncertain] has not been ruled out.
[Tuberculosis|uncertain] is still to be ruled out.
Possible [pneumonia|uncertain], [hypertension], [gout].
[Pneumonia|uncertain], probable
[Cellulitis|uncertain] (suspected)
[Atelectasis|uncertain] versus [pneumonia|uncertain].
[Anemia], likely [iron deficiency|uncertain].
The differential includes [colitis|uncertain], [ileus|uncertain] and [ischemia|uncertain].
?[pneumonia|uncertain]
Return if you develop [fever|hypothetical] or [chest pain|hypothetical].
Call your doctor if you have:\n- [fever|hypothetical]\n- [bleeding|hypothetical]\n\n[Gout] is better.
Heparin for [DVT|hypothetical] prophylaxis.
Warfarin to prevent [stroke|hypothetical], given her [atrial fibrillation].
At risk for [falls|hypothetical] due to [dementia].
Risk factors for [CAD|hypothetical] include [hypertension] and [diabetes].
Risks include [bleeding|hypothetical], [infection|hypothetical] and [stroke|hypothetical].
Tylenol prn [pain|hypothetical], lisinopril for [hypertension].
The [influenza|hypothetical] vaccine was given.
The [influenza] swab was positive.
History of [stroke|past].
[Pneumonia|past] three years ago.
She had [asthma|past] as a child.
A three-day history of [cough].
[Vomiting] in the past two days.
An 80 year old with [pneumonia].
s/p [fall|past] with [hip fracture].
Prior [MI|past], [hypertension].
History of [COPD|past] who presents with [pneumonia].
h/o [CHF|past] p/w [cellulitis].
Her mother has [lupus|family].
His father died of a [stroke|family].
Her sister was found to have [breast cancer|family].
Her mother and two aunts had [ovarian cancer|family].
Her mother has [diabetes|family] and had a [stroke|family].
Father with [hemophilia|family].
Mother: [asthma|family]
[Diabetes|family]: mother
[Colon cancer|family] in a maternal grandfather.
[Glaucoma|family] (father).
She cares for her husband, who has [dementia|family].
He lives with his wife who has [multiple sclerosis|family].
He moved because of his wife's [arthritis|family].
[Hypertension], family history of [CAD|family] in her father, [gout].
Her brother has [epilepsy|family], and she has [asthma].
Her daughter brought her in with [pneumonia].
She was brought in by her husband with [fever].
His son found him with [confusion].
Per his wife, he had a [seizure].
His wife reports [diarrhea].
Her daughter has noticed [weight loss].
She lives with her son and has [heart failure].
The boy presents with his mother with [otitis media].
Her husband drove her here for [chest pain].
There was no evidence of\n[pneumonia|negated].
The scan that we obtained on the second day did not show any acute\n[pancreatitis|negated] or [abscess|negated].
She denies [fever|negated],\n[chills|negated] and [cough|negated].
After three sets of enzymes and a stress test, [infarction|negated] was ruled\nout.
No [pneumonia|negated]\n[Hypertension]
no [pneumonia|negated]\n[hypertension]
[Chronic kidney disease] of long standing and without any [anemia|negated]\n[COPD]
No [fever|negated].,[Gout].
""".strip().splitlines()


def assertions(cases):
    """For each case, the assertions found for its marked spans."""
    texts = [MARK.sub(r"\1", case) for case in cases]
    spans = [
        (note, start := len(MARK.sub(r"\1", case[: mark.start()])), start + len(mark[1]))
        for note, case in enumerate(cases)
        for mark in MARK.finditer(case)
    ]
    tokens, (notes, starts, ends) = Tokens(texts), np.array(spans).T
    reading = Reading(tokens, Breaks(tokens), [Section(note, 0, 0, "preamble", True) for note in range(len(texts))])
    found = assess(reading, tokens.at(notes, starts), tokens.at(notes, ends) - 1)[1]
    return [[ASSERTIONS[each] for each in found[notes == note]] for note in range(len(texts))]


@pytest.mark.parametrize("case", CASES)
def test_assertion(case):
    expected = [assertion or "present" for _, assertion in MARK.findall(case)]
    assert assertions([case.replace(r"\n", "\n"), case.replace(r"\n", "\r\n")]) == [expected, expected]


def test_no_scope_runs_into_the_next_note():
    cases = ["[Gout], no", "[Asthma] in her", "mother [gout]", "[Gout]", "was ruled out [x]", "[a] denies:", "- [gout]"]
    cases += [case.replace(r"\n", "\n") for case in CASES]
    assert assertions(cases) == [assertions([case])[0] for case in cases]
