"""Questions with trec6's labels, in four languages. They are model-written and model-labelled."""
# ruff: noqa: E501, RUF001

import pandas as pd

_ROWS = """
ABBR|What does NATO stand for?|Wofür steht NATO?|¿Qué significan las siglas OTAN?|NATO是什么的缩写？
ABBR|What is the abbreviation for kilogram?|Wie lautet die Abkürzung für Kilogramm?|¿Cuál es la abreviatura de kilogramo?|千克的缩写是什么？
DESC|Why do leaves fall in autumn?|Warum fallen im Herbst die Blätter?|¿Por qué caen las hojas en otoño?|秋天树叶为什么会落？
DESC|How does a fridge work?|Wie funktioniert ein Kühlschrank?|¿Cómo funciona una nevera?|冰箱是怎么工作的？
DESC|What is inflation?|Was ist Inflation?|¿Qué es la inflación?|什么是通货膨胀？
DESC|What causes earthquakes?|Was verursacht Erdbeben?|¿Qué causa los terremotos?|地震是由什么引起的？
ENTY|Which animal runs fastest?|Welches Tier läuft am schnellsten?|¿Qué animal corre más rápido?|哪种动物跑得最快？
ENTY|What colour is a ripe banana?|Welche Farbe hat eine reife Banane?|¿De qué color es un plátano maduro?|熟香蕉是什么颜色的？
ENTY|What language is spoken in Brazil?|Welche Sprache spricht man in Brasilien?|¿Qué idioma se habla en Brasil?|巴西人说什么语言？
ENTY|Which instrument has 88 keys?|Welches Instrument hat 88 Tasten?|¿Qué instrumento tiene 88 teclas?|哪种乐器有88个键？
HUM|Who discovered penicillin?|Wer entdeckte das Penicillin?|¿Quién descubrió la penicilina?|谁发现了青霉素？
HUM|Which painter cut off his own ear?|Welcher Maler schnitt sich ein Ohr ab?|¿Qué pintor se cortó una oreja?|哪位画家割掉了自己的耳朵？
HUM|Who first reached the South Pole?|Wer erreichte als Erster den Südpol?|¿Quién llegó primero al Polo Sur?|谁最先到达南极点？
HUM|Which company built the first jumbo jet?|Welche Firma baute den ersten Jumbojet?|¿Qué empresa fabricó el primer jumbo?|哪家公司制造了第一架大型客机？
LOC|Where do penguins live?|Wo leben Pinguine?|¿Dónde viven los pingüinos?|企鹅生活在哪里？
LOC|What is the capital of Kenya?|Was ist die Hauptstadt von Kenia?|¿Cuál es la capital de Kenia?|肯尼亚的首都是哪里？
LOC|Which river flows through Vienna?|Welcher Fluss fließt durch Wien?|¿Qué río pasa por Viena?|哪条河流经维也纳？
LOC|Which country grows the most coffee?|Welches Land baut den meisten Kaffee an?|¿Qué país cultiva más café?|哪个国家种植的咖啡最多？
NUM|How many legs does a spider have?|Wie viele Beine hat eine Spinne?|¿Cuántas patas tiene una araña?|蜘蛛有几条腿？
NUM|When did the Berlin Wall fall?|Wann fiel die Berliner Mauer?|¿Cuándo cayó el muro de Berlín?|柏林墙是什么时候倒塌的？
NUM|How deep is Lake Baikal?|Wie tief ist der Baikalsee?|¿Qué profundidad tiene el lago Baikal?|贝加尔湖有多深？
NUM|How much does an elephant weigh?|Wie viel wiegt ein Elefant?|¿Cuánto pesa un elefante?|一头大象有多重？
"""

QUESTIONS = pd.DataFrame(
    [line.split("|") for line in _ROWS.strip().splitlines()],
    columns=["label", "English", "German", "Spanish", "Chinese"],
)
