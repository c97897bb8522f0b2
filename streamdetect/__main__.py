from streamdetect.cli import main

main()
