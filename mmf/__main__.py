from mmf.cli import main

main()
