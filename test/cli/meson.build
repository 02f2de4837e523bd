test('command-specs', find_program('python3'), args: ['-B', files('check_specs.py'), reel_command], timeout: 120)
