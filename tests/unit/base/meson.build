unit_tests += {'base_text': {'sources': files('text_test.c'), 'dependencies': [base_dep]}}
